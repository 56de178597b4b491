package com.ibm.cuda.extensions;

import com.ibm.cuda.CudaBatch;
import com.ibm.cuda.CudaException;
import com.ibm.cuda.CudaGrid;
import com.ibm.cuda.CudaStream;
import java.util.Random;
import org.junit.jupiter.api.BeforeEach;

/** A base for tests that launch the kernels of {@link Sequence} on a blocking stream. */
abstract class SequenceTest extends ExtensionTest {
  Sequence sequence;
  CudaStream stream;
  Words words;

  @BeforeEach
  final void prepare() throws CudaException {
    sequence = sequence();
    stream = stream();
    words = words();
  }

  /** Runs a few batches whose kernels and grids depend on the seed alone, with new arguments. */
  @SuppressWarnings("try")
  final void runLoop(int seed, int launches) throws CudaException {
    for (int round = 0; round < 5; round++) {
      Random shapes = new Random(seed);
      try (CudaBatch batch = stream.batch()) {
        for (int i = 0; i < launches; i++) {
          int threads = shapes.nextInt(3);
          if (threads == 0) {
            sequence.launchFold(new CudaGrid(1, 1, stream), words, random.nextInt()).run();
          } else {
            sequence
                .launchRelay(new CudaGrid(1, threads, 4, stream), words, random.nextInt())
                .run();
          }
        }
      }
    }
  }
}
