package com.ibm.cuda;

import java.lang.ref.Reference;

/** Extension: work that {@link CudaStream#record} has recorded, to be replayed at little cost. */
public final class CudaGraph implements AutoCloseable {
  /** Code that submits the work to record. */
  @FunctionalInterface
  public interface Recording {
    /**
     * Submits the work.
     *
     * @throws CudaException to abandon the recording
     */
    void run() throws CudaException;
  }

  private final long id;
  private final LeakWatch watch;

  CudaGraph(CudaStream stream, Recording body) throws CudaException {
    this.id = Native.graphRecord(stream.id, body);
    this.watch = new LeakWatch(this, LeakWatch.Kind.GRAPH, id, stream.device);
  }

  /**
   * Queues the recorded work, with the arguments that it was recorded with. Runs of one graph never
   * overlap, even on different streams.
   *
   * @param stream a stream of the graph's device, or null for the default stream
   * @throws CudaException if the device reports an error
   * @throws IllegalStateException if one of its buffers or modules has been closed
   */
  public void launch(CudaStream stream) throws CudaException {
    try {
      Native.graphLaunch(id, CudaStream.idOf(stream));
    } finally {
      Reference.reachabilityFence(this);
    }
  }

  /**
   * Closes the graph. Its queued runs still finish.
   *
   * @throws CudaException if the device reports an error
   */
  @Override
  public void close() throws CudaException {
    watch.close(this, Native::graphClose);
  }
}
