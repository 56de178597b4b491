package com.ibm.cuda.support;

import com.ibm.cuda.CudaException;
import com.ibm.cuda.CudaGrid;
import com.ibm.cuda.CudaKernel;
import com.ibm.cuda.CudaStream;
import java.time.Duration;

/** Keeps a stream busy for a given time with a one-thread kernel. */
public final class Spin {
  private final CudaKernel kernel;

  /** Loads the kernel on device 0 and runs it once, so that later launches only queue. */
  public Spin() throws CudaException {
    kernel = Kernels.shared("spin", "spin");
    launch(null, Duration.ZERO);
    Backend.device().synchronize();
  }

  /** Queues the kernel on a stream, or on the default stream for null. */
  public void launch(CudaStream stream, Duration time) throws CudaException {
    kernel.launch(new CudaGrid(1, 1, stream), time.toNanos());
  }
}
