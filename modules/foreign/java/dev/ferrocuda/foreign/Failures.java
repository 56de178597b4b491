package dev.ferrocuda.foreign;

import com.ibm.cuda.CudaException;

/** Passes on what a method handle or a task has thrown. */
final class Failures {
  private Failures() {}

  /** Throws anything that is unchecked, and returns the only checked exception that can occur. */
  static CudaException rethrow(Throwable thrown) {
    if (thrown instanceof RuntimeException unchecked) {
      throw unchecked;
    }
    if (thrown instanceof Error error) {
      throw error;
    }
    return (CudaException) thrown;
  }
}
