package com.ibm.cuda.extensions;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import com.ibm.cuda.CudaBatch;
import com.ibm.cuda.CudaModule;
import com.ibm.cuda.CudaStream;
import com.ibm.cuda.support.Kernels;
import com.ibm.cuda.support.OwnJvm;
import com.ibm.cuda.support.Threads;
import java.util.concurrent.Callable;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Costs that must not grow with the objects alive. A GPU's own costs would hide the library's. */
@Tag("emulator")
@SuppressWarnings("try")
class GrowthTest extends QueueingTest {
  private static final int SAMPLES = 200;
  private static final int MANY = 40_000;

  /** A cost that grows with the objects exceeds this many times over. */
  private static final int MOST_GROWTH = 4;

  @Test
  @OwnJvm(emulator = true)
  void aFirstBatchCostsTheSameOnEachOfManyStreams() throws Exception {
    prepare();
    Callable<Long> firstBatch =
        () -> {
          CudaStream fresh = nonBlockingStream();
          long nanoseconds =
              time(
                  () -> {
                    try (CudaBatch batch = fresh.batch()) {
                      sequence.fold(fresh, words, 1);
                    }
                  });
          fresh.synchronize();
          return nanoseconds;
        };
    assertNoGrowth(firstBatch, firstBatch::call);
    words.verify();
  }

  @Test
  @OwnJvm(emulator = true)
  void anUnloadCostsTheSameBesideManyBuffers() throws Exception {
    assertNoGrowth(this::timeAnUnload, () -> buffer(4));
  }

  @Test
  @OwnJvm(emulator = true)
  void anUnloadCostsTheSameBesideManyStreamsThatHaveBatched() throws Exception {
    assertNoGrowth(this::timeAnUnload, () -> nonBlockingStream().batch().close());
  }

  private long timeAnUnload() throws Exception {
    CudaModule module = Kernels.load(device, "global_views");
    assertEquals(4, module.getGlobal("counter").asBuffer().getLength());
    return time(module::unload);
  }

  private static void assertNoGrowth(Callable<Long> cost, Threads.Task addOne) throws Exception {
    long before = least(cost);
    for (int i = 0; i < MANY; i++) {
      addOne.run();
    }
    long after = least(cost);
    assertTrue(after < MOST_GROWTH * before, before + " ns have grown to " + after);
  }

  /** Returns the least of many times, which a busy machine hardly changes. */
  private static long least(Callable<Long> cost) throws Exception {
    long least = Long.MAX_VALUE;
    for (int i = 0; i < SAMPLES; i++) {
      least = Math.min(least, cost.call());
    }
    return least;
  }

  private static long time(Threads.Task task) throws Exception {
    long start = System.nanoTime();
    task.run();
    return System.nanoTime() - start;
  }
}
