package com.ibm.cuda.extensions;

import static com.ibm.cuda.support.CudaAssertions.assertEventually;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;

import com.ibm.cuda.CudaBuffer;
import com.ibm.cuda.CudaKernel;
import com.ibm.cuda.CudaModule;
import com.ibm.cuda.CudaStream;
import com.ibm.cuda.support.Emulator;
import com.ibm.cuda.support.Hold;
import com.ibm.cuda.support.Kernels;
import com.ibm.cuda.support.NeedsQueue;
import com.ibm.cuda.support.OwnJvm;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Arrays;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/**
 * Small fills and copies among launches, which a kernel of the library's may carry out. Each test
 * has its own JVM, since that takes a device with no other busy stream.
 */
class ChainedCopyTest extends QueueingTest {
  private static final int BYTES = 256;

  @Test
  @OwnJvm
  void everyAlignmentMovesExactlyItsBytes() throws Exception {
    prepare();
    byte[] source = randomBytes(BYTES, 1);
    CudaBuffer from = bufferOf(source);
    ByteBuffer expected = ByteBuffer.allocate(4 * BYTES).order(ByteOrder.LITTLE_ENDIAN);
    CudaBuffer target = bufferOf(expected.array());
    for (int round = 0; round < 200; round++) {
      int unit = 1 << random.nextInt(5);
      int offset = unit * random.nextInt(4);
      int length = unit * (1 + random.nextInt(8));
      int width = Math.min(unit, 1 << random.nextInt(3));
      int value = random.nextInt();
      byte[] uploaded = randomBytes(length, value);
      byte[] downloaded = new byte[length];
      once(
          null,
          () -> {
            sequence.fold(null, words, 1);
            CudaBuffer filled = target.atOffset(offset);
            if (width == 1) {
              filled.fillByte((byte) value, length);
            } else if (width == 2) {
              filled.fillShort((short) value, length / 2);
            } else {
              filled.fillInt(value, length / 4);
            }
            target.atOffset(BYTES + offset).copyFrom(from, unit, unit + length);
            target.atOffset(2 * BYTES + offset).copyFrom(uploaded);
            target.atOffset(2 * BYTES + offset).copyTo(downloaded);
          });
      for (int i = 0; i < length; i++) {
        expected.put(offset + i, (byte) (value >> (8 * (i % width))));
        expected.put(BYTES + offset + i, source[unit + i]);
        expected.put(2 * BYTES + offset + i, uploaded[i]);
      }
      assertArrayEquals(uploaded, downloaded);
      assertArrayEquals(expected.array(), bytesOf(target), "round " + round);
    }
    words.verify();
  }

  @Test
  @OwnJvm
  void eachLaunchSeesTheConstantsThatWereWrittenBeforeIt() throws Exception {
    prepare();
    CudaModule module = own(Kernels.load(device, "neighbors"));
    CudaKernel add = new CudaKernel(module, "addConstants");
    CudaBuffer constants = module.getGlobal("addend").asBuffer();
    CudaBuffer source = buffer(16);
    repeat(
        null,
        () -> {
          for (int step = 0; step < 12; step++) {
            int value = random.nextInt();
            if (step % 3 == 0) {
              constants.fillInt(value, 4);
            } else if (step % 3 == 1) {
              constants.copyFrom(new int[] {value, 0, 0, value});
            } else {
              source.fillInt(value, 4);
              constants.copyFrom(source, 0, 16);
            }
            add.launch(ONE_THREAD, words.buffer);
            words.expected[0] = words.expected[0] * 31 + 2 * value;
          }
        });
    words.verify();
  }

  @Test
  @NeedsQueue
  @Tag("emulator")
  @OwnJvm(emulator = true)
  void aSmallJobBecomesOneGraphOfKernelsUnlessAnotherStreamIsBusy() throws Exception {
    prepare();
    CudaStream other = nonBlockingStream();
    assertEventually("the job is one graph", () -> Arrays.equals(new long[] {1, 4}, job()));
    try (Hold hold = hold(other)) {
      for (int round = 0; round < ROUNDS; round++) {
        assertEquals(1, job()[1]);
      }
      hold.release();
    }
  }

  /** Returns how many submissions and how many kernels a job has taken. */
  @SuppressWarnings("try")
  private long[] job() throws Exception {
    long calls = allSubmissions();
    long kernels = Emulator.kernelsRun();
    try (var batch = device.batch()) {
      words.upload(random);
      words.expected[0] = random.nextInt();
      words.buffer.fillInt(words.expected[0], 1);
      sequence.fold(null, words, 1);
      words.verify();
    }
    return new long[] {allSubmissions() - calls, Emulator.kernelsRun() - kernels};
  }

  private static long allSubmissions() {
    return submissions()
        + Stream.of("cuMemcpyHtoDAsync_v2", "cuMemcpyDtoHAsync_v2", "cuMemsetD32Async")
            .mapToLong(Emulator::calls)
            .sum();
  }
}
