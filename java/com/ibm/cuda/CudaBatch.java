package com.ibm.cuda;

/**
 * Extension: while a batch is open, launches on its stream are checked at once, queued, and
 * submitted in groups, which is several times faster for short kernels.
 *
 * <pre>{@code
 * try (CudaBatch batch = stream.batch()) {
 *   for (int step = 0; step < n; step++) kernel.launch(grid, a, b, step);
 * }
 * }</pre>
 *
 * <p>The results are those of the same program without the batch, because any operation that could
 * tell the difference submits the queue first. If the driver refuses a queued launch, those behind
 * it are dropped, and the batch's next launch or its close throws. Batches may nest.
 */
public final class CudaBatch implements AutoCloseable {
  private final long id;

  CudaBatch(long id) {
    this.id = id;
  }

  /**
   * Submits the queued launches, without waiting for them.
   *
   * @throws CudaException if the driver refused one
   */
  @Override
  public void close() throws CudaException {
    Native.batchClose(id);
  }
}
