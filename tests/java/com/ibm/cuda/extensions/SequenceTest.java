package com.ibm.cuda.extensions;

import com.ibm.cuda.CudaException;
import com.ibm.cuda.CudaStream;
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
}
