package com.ibm.cuda.contract;

import static com.ibm.cuda.contract.Fixtures.GIB;
import static com.ibm.cuda.contract.Fixtures.MIB;
import static com.ibm.cuda.contract.Fixtures.ONE_THREAD;
import static com.ibm.cuda.contract.Fixtures.assertRefused;
import static com.ibm.cuda.contract.Fixtures.firstInt;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import com.ibm.cuda.CudaBuffer;
import com.ibm.cuda.CudaException;
import com.ibm.cuda.support.DeviceTest;
import com.ibm.cuda.support.NeedsGpu;
import com.ibm.cuda.support.OwnJvm;
import java.util.Arrays;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** A buffer beyond 4 GiB, at offsets that do not fit 32 bits. */
@Tag("slow")
class LargeBufferTest extends DeviceTest {
  private static final long LENGTH = 4 * GIB + 8 * MIB;

  @Test
  void offsetsPastTwoAndFourGibibytesDoNotWrap() throws CudaException {
    CudaBuffer huge = buffer(LENGTH);
    assertEquals(LENGTH, huge.getLength());
    int size = 2 * MIB;
    long[] offsets = {0, 2 * GIB - MIB, 2 * GIB + 4 * MIB, 4 * GIB - MIB, LENGTH - size};
    for (long offset : offsets) {
      huge.atOffset(offset).copyFrom(randomBytes(size, offset));
    }
    CudaBuffer small = buffer(size);
    for (long offset : offsets) {
      assertArrayEquals(randomBytes(size, offset), bytesOf(huge.slice(offset, offset + size)));
      small.copyFrom(huge, offset, offset + size);
      assertArrayEquals(randomBytes(size, offset), bytesOf(small));
    }

    CudaBuffer far = huge.atOffset(2 * GIB + 4).atOffset(2 * GIB + 4);
    far.fillInt(5, 2);
    Fixtures.kernel("store").launch(ONE_THREAD, far, 6);
    assertArrayEquals(new int[] {6, 5}, intsOf(huge.slice(4 * GIB + 8, 4 * GIB + 16)));
    assertArrayEquals(randomBytes(size, 0), bytesOf(huge.slice(0, size)));
    assertRefused(
        IndexOutOfBoundsException.class, () -> huge.fillByte((byte) 0, LENGTH + 1), LENGTH + 1);
  }

  @Test
  @NeedsGpu
  void countsPastFourGibibytesDoNotWrap() throws CudaException {
    CudaBuffer source = buffer(LENGTH);
    CudaBuffer target = buffer(LENGTH);
    source.fillInt(0x01010101, LENGTH / 4);
    source.fillByte((byte) 2, LENGTH - 1);
    target.copyFrom(source, 0, LENGTH);
    assertArrayEquals(new byte[] {2, 2, 1}, bytesOf(target.atOffset(LENGTH - 3)));
  }

  @Test
  @NeedsGpu
  @OwnJvm(options = {"-XX:+UseG1GC", "-Xmx5g"})
  void arrayOfMoreThanFourGibibytes() throws CudaException {
    long[] array = new long[(int) (LENGTH / Long.BYTES)];
    Arrays.setAll(array, i -> i);
    CudaBuffer huge = buffer(LENGTH);
    huge.copyFrom(array);
    assertEquals(array.length - 1, firstInt(huge.atOffset(LENGTH - Long.BYTES)));
    huge.atOffset(Long.BYTES).copyTo(array, 0, array.length - 1);
    assertTrue(IntStream.range(0, array.length - 1).allMatch(i -> array[i] == i + 1L));
  }
}
