package com.ibm.cuda.extensions;

import static com.ibm.cuda.support.CudaAssertions.assertCode;
import static com.ibm.cuda.support.CudaAssertions.assertMentions;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import com.ibm.cuda.CudaBuffer;
import com.ibm.cuda.CudaDevice;
import com.ibm.cuda.CudaError;
import com.ibm.cuda.CudaException;
import com.ibm.cuda.CudaGrid;
import com.ibm.cuda.CudaKernel;
import com.ibm.cuda.CudaStream;
import com.ibm.cuda.Dim3;
import com.ibm.cuda.support.Kernels;
import com.ibm.cuda.support.OwnJvm;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** Launches whose blocks are all resident and can wait for each other. */
class CooperativeLaunchTest extends ExtensionTest {
  private static final int TOO_LARGE = -720;

  @ParameterizedTest
  @EnumSource(Route.class)
  void synchronizesTheWholeGridInOrderWithOtherLaunches(Route route) throws CudaException {
    CudaKernel rotate = rotate();
    Sequence sequence = sequence();
    CudaStream stream = stream();
    Words words = words();
    Words scratch = words();
    CudaGrid grid = new CudaGrid(WORDS, 32, stream).cooperative();
    route.run(
        stream,
        () -> {
          for (int salt : List.of(100, 200)) {
            sequence.run(random, stream, words, 10);
            rotate.launch(grid, words.buffer, scratch.buffer, salt);
            words.expect(rotated(WORDS, salt));
          }
          sequence.run(random, stream, words, 10);
        });
    words.verify();
  }

  @Test
  void takesAsManyBlocksAsCanBeResident() throws CudaException {
    int limit = rotate().getMaxResidentBlocks(1, 0);
    Words words = own(new Words(device, limit));
    CudaBuffer scratch = buffer(words.buffer.getLength());
    rotate().launch(new CudaGrid(limit, 1).cooperative(), words.buffer, scratch, 5);
    words.expect(rotated(limit, 5));
    words.verify();
  }

  @ParameterizedTest
  @EnumSource(Route.class)
  void refusesOneBlockMoreAtOnceAndNamesTheLimit(Route route) throws CudaException {
    CudaKernel rotate = rotate();
    CudaStream stream = stream();
    int shared = 20_000;
    int limit = rotate.getMaxResidentBlocks(64, shared);
    CudaBuffer scratch = buffer(8L * limit);
    route.run(
        stream,
        () -> {
          for (Dim3 blocks : List.of(new Dim3(limit + 1), new Dim3(1, limit, 2))) {
            CudaGrid grid = new CudaGrid(blocks, new Dim3(8, 8), shared, stream).cooperative();
            CudaException refusal =
                assertCode(TOO_LARGE, () -> rotate.launch(grid, scratch, scratch, 0));
            assertMentions(refusal, limit);
            assertFalse(refusal.isFatal());
          }
        });
  }

  @Test
  void residencyFallsWithLargerBlocksAndMoreSharedMemory() throws CudaException {
    int processors = device.getAttribute(CudaDevice.ATTRIBUTE_MULTIPROCESSOR_COUNT);
    int threads = device.getAttribute(CudaDevice.ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR);
    int small = rotate().getMaxResidentBlocks(32, 0);
    int large = rotate().getMaxResidentBlocks(1024, 0);
    assertEquals(0, small % processors);
    assertTrue(processors <= large && large <= processors * (threads / 1024), "blocks: " + large);
    assertTrue(large < small);
    assertTrue(rotate().getMaxResidentBlocks(32, 40_000) < small);
  }

  @Test
  void leavesTheOriginalGridPlain() throws CudaException {
    CudaKernel visit = Kernels.shared("launch_modes", "visit");
    CudaGrid plain = new CudaGrid(visit.getMaxResidentBlocks(1, 0) + 1, 1);
    CudaGrid cooperative = plain.cooperative().withStream(stream());
    assertCode(TOO_LARGE, () -> resultOf(visit, cooperative, 1));
    assertEquals(1, resultOf(visit, plain, 1));
  }

  @Test
  @OwnJvm(settings = "COOPERATIVE=0")
  void aDeviceWithoutThemSaysSo() throws CudaException {
    CudaKernel visit = Kernels.shared("launch_modes", "visit");
    assertMentions(
        assertCode(CudaError.NotSupported, () -> resultOf(visit, ONE_THREAD.cooperative(), 1)),
        "cooperative");
    assertEquals(1, resultOf(visit, ONE_THREAD, 1));
  }

  private static CudaKernel rotate() throws CudaException {
    return Kernels.shared("launch_modes", "rotate");
  }

  private static int[] rotated(int blocks, int salt) {
    return IntStream.range(0, blocks).map(block -> (block + 1) % blocks + salt).toArray();
  }
}
