package com.ibm.cuda.extensions;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import com.ibm.cuda.CudaException;
import com.ibm.cuda.support.NeedsEmulator;
import java.util.List;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/**
 * Batches never change a program's results. {@code -Dferrocuda.test.programs=N} tries more seeds.
 */
class BatchEquivalenceTest extends ExtensionTest {
  private static final int STEPS = 100;

  static LongStream seeds() {
    return LongStream.rangeClosed(1, Integer.getInteger("ferrocuda.test.programs", 25));
  }

  @ParameterizedTest(name = "seed {0}")
  @MethodSource("seeds")
  void aRandomProgramSeesTheSameWithAndWithoutBatches(long seed) throws CudaException {
    assertEquals(run(seed, false), run(seed, true));
  }

  @Test
  @NeedsEmulator
  void theRandomProgramsDoGoThroughGraphs() throws CudaException {
    long start = plainLaunches();
    run(1, false);
    long unbatched = plainLaunches() - start;
    run(1, true);
    long batched = plainLaunches() - start - unbatched;
    assertTrue(
        batched < unbatched * 3 / 4, batched + " of " + unbatched + " launches stayed plain");
  }

  private List<String> run(long seed, boolean batched) throws CudaException {
    try (RandomProgram program = new RandomProgram(device, seed, batched)) {
      return program.run(STEPS);
    }
  }
}
