package com.ibm.cuda;

import java.lang.ref.Cleaner;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.LockSupport;

/** Ties pinned memory to the collector, which cannot see how much of it a small object holds. */
final class PinnedBuffers {
  private static final long FIRST_COLLECTION_AT = 1L << 30;
  private static final int PATIENCE_MILLIS = 1000;

  /** Its own, because a release waits for the devices that used the memory. */
  private static final Cleaner CLEANER = Cleaner.create();

  private static final AtomicLong outstanding = new AtomicLong();

  /** The least that has been outstanding since the last collection that was asked for. */
  private static final AtomicLong baseline = new AtomicLong();

  private PinnedBuffers() {}

  static ByteBuffer allocate(int capacity) throws CudaException {
    // Linux may kill the process before pinning fails, so collect each time the total doubles.
    if (outstanding.get() > Math.max(FIRST_COLLECTION_AT, 2 * baseline.get())) {
      collect();
    }
    for (int waited = 0; ; waited = 2 * waited + 1) {
      try {
        return track(Native.pinnedAllocate(capacity));
      } catch (CudaException e) {
        if (e.code != CudaError.MemoryAllocation
            || outstanding.get() == 0
            || waited > PATIENCE_MILLIS) {
          throw e;
        }
        if (waited == 0) {
          collect();
        }
        LockSupport.parkNanos(TimeUnit.MILLISECONDS.toNanos(waited + 1L));
      }
    }
  }

  private static void collect() {
    baseline.set(outstanding.get());
    System.gc();
  }

  private static ByteBuffer track(ByteBuffer buffer) {
    long address = Native.pinnedAddress(buffer);
    // The driver pins whole pages.
    long cost = Math.max(buffer.capacity(), 4096);
    outstanding.addAndGet(cost);
    CLEANER.register(
        buffer,
        () -> {
          Native.pinnedRelease(address);
          baseline.accumulateAndGet(outstanding.addAndGet(-cost), Math::min);
        });
    return buffer.order(ByteOrder.LITTLE_ENDIAN);
  }
}
