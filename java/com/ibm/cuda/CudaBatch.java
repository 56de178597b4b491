package com.ibm.cuda;

/**
 * Extension: a hint that a long run of work is coming on a stream.
 *
 * <p>Every stream queues its work and submits it in groups, and learns how long a program's runs
 * are. While a batch is open it gathers full groups from the first call on, however slowly the
 * calls come. Results and errors are the same with and without one. Batches may nest.
 *
 * <pre>{@code
 * try (CudaBatch batch = stream.batch()) {
 *   for (int step = 0; step < n; step++) kernel.launch(grid, a, b, step);
 * }
 * }</pre>
 */
public final class CudaBatch implements AutoCloseable {
  private final long id;
  private final LeakWatch watch;

  CudaBatch(CudaDevice device, long stream) throws CudaException {
    this.id = Native.batchOpen(device.id(), stream);
    this.watch = new LeakWatch(this, LeakWatch.Kind.BATCH, id, device);
  }

  /**
   * Submits the queued work, without waiting for it.
   *
   * @throws CudaException if the device reports an error
   */
  @Override
  public void close() throws CudaException {
    watch.close(this, Native::batchClose);
  }
}
