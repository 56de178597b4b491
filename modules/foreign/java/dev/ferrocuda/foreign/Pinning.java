package dev.ferrocuda.foreign;

import com.ibm.cuda.CudaError;
import com.ibm.cuda.CudaException;
import java.lang.foreign.MemorySegment;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicBoolean;

/** Keeps the segment that was given to {@link CudaSegments#pin} pinned, until it is closed. */
public final class Pinning implements AutoCloseable {
  /** The collector must not free pinned memory, even if the program drops its pinning. */
  private static final Set<Pinning> OPEN = ConcurrentHashMap.newKeySet();

  private final MemorySegment segment;
  private final Runnable letArenaClose;
  private final AtomicBoolean closed = new AtomicBoolean();

  Pinning(MemorySegment segment) throws CudaException {
    this.segment = segment;
    letArenaClose = Arenas.keepOpenUntilRun(segment);
    try {
      if (segment.byteSize() > 0) {
        PinnedMemory.pin(segment.address(), segment.byteSize());
      }
    } catch (CudaException | RuntimeException | Error e) {
      letArenaClose.run();
      throw e;
    }
    OPEN.add(this);
  }

  /**
   * Waits for all the work of the devices that have used the memory, and unpins it. A graph that
   * copies it can no longer be launched. A second close does nothing.
   *
   * @throws CudaException if that work failed, and the memory is unpinned all the same; or if a
   *     stream's callback is calling, and then it stays pinned
   */
  @Override
  public void close() throws CudaException {
    if (closed.getAndSet(true)) {
      return;
    }
    boolean refused = false;
    try {
      if (segment.byteSize() > 0) {
        PinnedMemory.unpin(segment.address());
      }
    } catch (CudaException e) {
      refused = e.code == CudaError.NotPermitted;
      throw e;
    } finally {
      if (refused) {
        closed.set(false);
      } else {
        OPEN.remove(this);
        letArenaClose.run();
      }
    }
  }
}
