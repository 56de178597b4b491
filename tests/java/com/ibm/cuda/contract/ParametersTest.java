package com.ibm.cuda.contract;

import static com.ibm.cuda.contract.Fixtures.ONE_THREAD;
import static com.ibm.cuda.contract.Fixtures.assertRefused;
import static com.ibm.cuda.contract.Fixtures.firstInt;
import static com.ibm.cuda.support.CudaAssertions.assertClosed;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertSame;
import static org.junit.jupiter.api.Assertions.assertThrowsExactly;

import com.ibm.cuda.CudaBuffer;
import com.ibm.cuda.CudaException;
import com.ibm.cuda.CudaKernel;
import com.ibm.cuda.CudaKernel.Parameters;
import com.ibm.cuda.CudaModule;
import com.ibm.cuda.support.DeviceTest;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Filling, changing and copying {@code CudaKernel.Parameters}. */
class ParametersTest extends DeviceTest {
  private static final List<String> TYPES =
      List.of("s64", "s64", "s64", "s64", "s64", "f32", "f64", "u64");

  @ParameterizedTest
  @ValueSource(ints = {-1, 65, Integer.MAX_VALUE})
  void slotCountIsBounded(int count) {
    assertThrowsExactly(IllegalArgumentException.class, () -> new Parameters(count));
  }

  @ParameterizedTest
  @ValueSource(ints = {0, 1, 63, 64})
  void addNeverGrows(int count) {
    Parameters parameters = new Parameters(count);
    for (int i = 0; i < count; i++) {
      assertSame(parameters, parameters.add(i));
    }
    assertThrowsExactly(IndexOutOfBoundsException.class, () -> parameters.add(0));
  }

  @Test
  void constructorWithValuesFillsEverySlotAndHasNoLimit() {
    Parameters parameters = new Parameters(new Object[100]);
    assertSame(parameters, parameters.set(99, 1));
    assertThrowsExactly(IndexOutOfBoundsException.class, () -> parameters.add(0));
  }

  @ParameterizedTest
  @ValueSource(ints = {-1, 3, 64, Integer.MIN_VALUE})
  void setChecksTheIndexAfterTheBuffer(int index) throws CudaException {
    Parameters parameters = new Parameters(3);
    CudaBuffer buffer = buffer(1);
    assertRefused(IndexOutOfBoundsException.class, () -> parameters.set(index, 1f), index);
    assertRefused(IndexOutOfBoundsException.class, () -> parameters.set(index, buffer), index);
    buffer.close();
    assertClosed(
        () -> parameters.set(index, buffer),
        () -> new Parameters(0).add(buffer),
        () -> new Parameters(buffer));
  }

  @Test
  void typedOverloadsExtendAsJavaDoes() throws CudaException {
    CudaKernel echo =
        new CudaKernel(own(new CudaModule(device, Ptx.echoes(List.of(TYPES)))), "echo0");
    CudaBuffer out = buffer((long) TYPES.size() * Ptx.ECHO_SLOT);
    Parameters parameters =
        new Parameters(9)
            .add(out)
            .add((byte) -1)
            .add((short) -2)
            .add('\ufffd')
            .add(-4)
            .add(-5L << 40)
            .add(1.5f)
            .add(-2.5)
            .add((CudaBuffer) null);
    assertArrayEquals(
        new long[] {
          -1,
          -2,
          0xfffd,
          -4,
          -5L << 40,
          Float.floatToIntBits(1.5f),
          Double.doubleToLongBits(-2.5),
          0
        },
        echo(echo, parameters, out));
    parameters
        .set(1, 7L << 40)
        .set(2, -8)
        .set(3, (short) -9)
        .set(4, '\u8000')
        .set(5, (byte) -11)
        .set(6, 0.25f)
        .set(7, 0.1)
        .set(8, out)
        .set(8, (CudaBuffer) null);
    assertArrayEquals(
        new long[] {
          7L << 40,
          -8,
          -9,
          0x8000,
          -11,
          Float.floatToIntBits(0.25f),
          Double.doubleToLongBits(0.1),
          0
        },
        echo(echo, parameters, out));
  }

  private static long[] echo(CudaKernel kernel, Parameters parameters, CudaBuffer out)
      throws CudaException {
    out.fillByte((byte) 0, out.getLength());
    kernel.launch(ONE_THREAD, parameters);
    ByteBuffer slots = ByteBuffer.wrap(bytesOf(out)).order(ByteOrder.LITTLE_ENDIAN);
    return IntStream.range(0, TYPES.size())
        .mapToLong(i -> slots.getLong(i * Ptx.ECHO_SLOT))
        .toArray();
  }

  @Test
  void addFillsTheLowestEmptySlotAndCopiesAreIndependent() throws CudaException {
    CudaKernel store = Fixtures.kernel("store");
    CudaBuffer out = buffer(Integer.BYTES);
    Parameters original = new Parameters(2).set(1, 10);
    Parameters copy = new Parameters(original);
    Parameters clone = original.clone();
    store.launch(ONE_THREAD, copy.add(out).set(1, 20));
    assertEquals(20, firstInt(out));
    store.launch(ONE_THREAD, clone.add(out));
    assertEquals(10, firstInt(out));
    assertThrowsExactly(IllegalArgumentException.class, () -> store.launch(ONE_THREAD, original));
  }
}
