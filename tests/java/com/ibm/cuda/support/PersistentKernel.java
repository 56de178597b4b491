package com.ibm.cuda.support;

import static org.junit.jupiter.api.Assertions.assertEquals;

import com.ibm.cuda.CudaBuffer;
import com.ibm.cuda.CudaError;
import com.ibm.cuda.CudaException;
import com.ibm.cuda.CudaGrid;
import com.ibm.cuda.CudaKernel;
import com.ibm.cuda.CudaStream;
import java.time.Duration;

/**
 * A kernel on device 0 that runs until this is closed. Stopping it takes a call on another stream,
 * so anything that waits for the device or holds up other threads keeps it running. It then gives
 * up after a time, and the test fails. Use it as the innermost resource of a {@code try}.
 */
public final class PersistentKernel implements AutoCloseable {
  private static final Duration LIMIT = Duration.ofSeconds(25);

  private final CudaBuffer words = new CudaBuffer(Backend.device(), 8);
  private final CudaStream running = newStream();
  private final CudaStream other = newStream();

  /** Starts the kernel. */
  public PersistentKernel() throws CudaException {
    CudaKernel kernel = Kernels.shared("until_stopped", "until_stopped");
    words.fillInt(0, 2);
    Backend.device().synchronize();
    kernel.launch(new CudaGrid(1, 1, running), words, LIMIT.toNanos());
    assertRunning();
  }

  private static CudaStream newStream() throws CudaException {
    return new CudaStream(Backend.device(), CudaStream.FLAG_NON_BLOCKING, 0);
  }

  /** Asserts that the kernel has not given up, so nothing has waited for it. */
  public void assertRunning() {
    assertEquals(CudaError.NotReady, running.query(), "something waited for the kernel");
  }

  @Override
  public void close() throws CudaException {
    int[] result = new int[2];
    try (words;
        running;
        other) {
      words.on(other).copyFrom(new int[] {1});
      running.synchronize();
      words.copyTo(result);
    }
    assertEquals(0, result[1], "something waited for the kernel for " + LIMIT);
  }
}
