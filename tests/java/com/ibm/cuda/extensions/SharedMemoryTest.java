package com.ibm.cuda.extensions;

import static com.ibm.cuda.support.CudaAssertions.assertCode;
import static com.ibm.cuda.support.CudaAssertions.assertMentions;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import com.ibm.cuda.CudaError;
import com.ibm.cuda.CudaException;
import com.ibm.cuda.CudaGrid;
import com.ibm.cuda.CudaKernel;
import com.ibm.cuda.CudaModule;
import com.ibm.cuda.CudaStream;
import com.ibm.cuda.support.Kernels;
import com.ibm.cuda.support.Threads;
import java.util.stream.IntStream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** Dynamic shared memory beyond the 48 KiB that a kernel gets without asking. */
class SharedMemoryTest extends ExtensionTest {
  private static final int KIB = 1024;
  private static final int STATIC_BYTES = 32 * KIB;

  private CudaKernel dynamicOnly;
  private CudaKernel staticAndDynamic;

  /** Each test has a new module, whose kernels have not opted in yet. */
  @BeforeEach
  void load() throws CudaException {
    CudaModule module = own(Kernels.load(device, "launch_modes"));
    dynamicOnly = new CudaKernel(module, "dynamicOnly");
    staticAndDynamic = new CudaKernel(module, "staticAndDynamic");
  }

  @Test
  void optsInAsTheSizeGrowsAndShrinks() throws CudaException {
    for (int bytes : new int[] {48 * KIB, 48 * KIB + 4, 64 * KIB, KIB, 56 * KIB}) {
      assertEquals(sumThrough(bytes), run(dynamicOnly, bytes));
    }
  }

  @Test
  void countsTheStaticPart() throws CudaException {
    for (int bytes : new int[] {16 * KIB, 16 * KIB + 4, 32 * KIB}) {
      assertEquals(sumThrough(STATIC_BYTES) + sumThrough(bytes), run(staticAndDynamic, bytes));
    }
  }

  @Test
  void refusesMoreThanTheDeviceHasAndNamesTheLimit() throws CudaException {
    CudaException refusal = assertCode(CudaError.InvalidValue, () -> run(dynamicOnly, 1024 * KIB));
    int limit = largestAccepted(dynamicOnly);
    assertTrue(limit >= 64 * KIB, "limit " + limit);
    assertMentions(refusal, limit);
    assertEquals(sumThrough(limit), run(dynamicOnly, limit));
    assertEquals(limit - STATIC_BYTES, largestAccepted(staticAndDynamic));
    assertCode(CudaError.InvalidValue, () -> run(dynamicOnly, -1));
  }

  @ParameterizedTest
  @EnumSource(Route.class)
  void optsInOnEveryRoute(Route route) throws CudaException {
    Sequence sequence = sequence();
    CudaStream stream = stream();
    Words words = words();
    route.run(
        stream,
        () -> {
          for (int i = 0; i < 80; i++) {
            // Small sizes first, so that a batch's chains exist before the kernel opts in.
            int bytes = i < 40 || i % 3 == 0 ? KIB : (49 + random.nextInt(16)) * KIB;
            sequence.launchRelay(new CudaGrid(2, 4, bytes, stream), words, i).run();
          }
        });
    words.verify();
  }

  @Test
  void oneThreadsSmallerSizeDoesNotUndoAnothersLarger() {
    Threads.together(
        8,
        index -> {
          for (int round = 0; round < 8; round++) {
            int bytes = (49 + index + round) * KIB;
            assertEquals(sumThrough(bytes), run(dynamicOnly, bytes));
          }
        });
  }

  @Test
  void theOccupancyCallsOptInToo() throws CudaException {
    assertTrue(staticAndDynamic.getMaxResidentBlocks(32, 24 * KIB) > 0);
    CudaGrid grid = dynamicOnly.gridFor(1000, 60 * KIB);
    assertEquals(60 * KIB, grid.sharedMemBytes);
    assertEquals(0, resultOf(dynamicOnly, grid, 0));
  }

  private int largestAccepted(CudaKernel kernel) {
    int accepted = 0;
    for (int step = 512 * KIB; step > 0; step /= 2) {
      try {
        resultOf(kernel, new CudaGrid(1, 1, accepted + step), 0);
        accepted += step;
      } catch (CudaException e) {
        assertEquals(CudaError.InvalidValue, e.code, e::getMessage);
      }
    }
    return accepted;
  }

  private int run(CudaKernel kernel, int bytes) throws CudaException {
    return resultOf(kernel, new CudaGrid(1, 1, bytes), bytes / Integer.BYTES);
  }

  private static int sumThrough(int bytes) {
    return IntStream.range(0, bytes / Integer.BYTES / 64).sum();
  }
}
