package com.ibm.cuda;

import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicReference;

/** A mark in a stream, for ordering and timing work. */
public final class CudaEvent implements AutoCloseable {
  /** The event keeps time, and waiting for it spins. */
  public static final int FLAG_DEFAULT = 0;

  /** Waiting for the event sleeps. */
  public static final int FLAG_BLOCKING_SYNC = 1;

  /** The event keeps no time, which makes it cheaper. */
  public static final int FLAG_DISABLE_TIMING = 2;

  /** The event can be shared between processes. Needs {@link #FLAG_DISABLE_TIMING}. */
  public static final int FLAG_INTERPROCESS = 4;

  final long id;
  private final LeakWatch watch;

  /** Replaced by each recording. Its waiters share one future, which costs the driver a stream. */
  private volatile AtomicReference<CompletableFuture<Void>> pending = new AtomicReference<>();

  /**
   * Makes an event with {@link #FLAG_DEFAULT}.
   *
   * @param device the device whose streams it can mark
   * @throws CudaException if the device reports an error
   */
  public CudaEvent(CudaDevice device) throws CudaException {
    this(device, FLAG_DEFAULT);
  }

  /**
   * Makes an event.
   *
   * @param device the device whose streams it can mark
   * @param flags a combination of the {@code FLAG} constants
   * @throws CudaException if the flags are not valid
   */
  public CudaEvent(CudaDevice device, int flags) throws CudaException {
    this.id = Native.eventCreate(device.id(), flags);
    this.watch = new LeakWatch(this, LeakWatch.Kind.EVENT, id, device);
  }

  /**
   * Marks the present end of the default stream, replacing any earlier mark.
   *
   * @param device the event's device
   * @throws CudaException if the device reports an error
   */
  public void record(CudaDevice device) throws CudaException {
    record(device, Native.DEFAULT_STREAM);
  }

  /**
   * Marks the present end of a stream, replacing any earlier mark.
   *
   * @param stream a stream of the event's device
   * @throws CudaException if the device reports an error
   */
  public void record(CudaStream stream) throws CudaException {
    record(stream.device, stream.id);
  }

  private void record(CudaDevice device, long stream) throws CudaException {
    Native.eventRecord(id, device.id(), stream);
    pending = new AtomicReference<>();
  }

  /**
   * Asks, without waiting, whether the event has happened. One that was never recorded has.
   *
   * @return {@link CudaError#Success}, {@link CudaError#NotReady} or the code of a failure
   */
  public int query() {
    return Native.eventQuery(id);
  }

  /**
   * Waits for the event.
   *
   * @throws CudaException if the work before it failed
   */
  public void synchronize() throws CudaException {
    VirtualThreads.await(
        VirtualThreads.EVENT, id, Native.DEFAULT_STREAM, () -> Native.eventSynchronize(id));
  }

  /**
   * Extension: waits for the event, as last recorded, without holding a thread. Dependants may use
   * a device.
   *
   * @return a future that fails with a {@link CudaException} if the work does
   */
  public CompletableFuture<Void> whenDone() {
    AtomicReference<CompletableFuture<Void>> latest = pending;
    CompletableFuture<Void> shared = latest.get();
    if (shared == null || query() != CudaError.NotReady || shared.isDone()) {
      shared = Completions.of(callback -> Native.eventAddCallback(id, callback));
      latest.set(shared);
    }
    return Completions.follow(shared);
  }

  /**
   * Measures the time between two events, without waiting.
   *
   * @param priorEvent the earlier one
   * @return milliseconds
   * @throws CudaException if either has not happened, was never recorded or keeps no time
   */
  public float elapsedTimeSince(CudaEvent priorEvent) throws CudaException {
    return Native.eventElapsed(id, priorEvent.id);
  }

  /**
   * Closes the event without waiting.
   *
   * @throws CudaException if the device reports an error
   */
  @Override
  public void close() throws CudaException {
    watch.close(this, Native::eventClose);
  }
}
