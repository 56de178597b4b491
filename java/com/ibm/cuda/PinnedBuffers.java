package com.ibm.cuda;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;

/**
 * Ties pinned memory to the collector, which cannot see how much of it a small object holds. The
 * artifact ferrocuda-foreign looks up the methods that deal in addresses by name.
 */
final class PinnedBuffers {
  private static final int PATIENCE_MILLIS = 1000;

  private PinnedBuffers() {}

  static ByteBuffer allocateBuffer(int capacity) throws CudaException {
    long address = allocate(capacity);
    try {
      ByteBuffer buffer = Native.pinnedBuffer(address, capacity).order(ByteOrder.LITTLE_ENDIAN);
      Cleanup.require(buffer, () -> free(address));
      return buffer;
    } catch (OutOfMemoryError e) {
      free(address);
      throw e;
    }
  }

  /** Returns the address of new memory, which lasts until {@link #free}. */
  static long allocate(long length) throws CudaException {
    NativeLibrary.require();
    if (Native.pinnedWantsCollection(length)) {
      System.gc();
    }
    for (int waited = 0; ; waited = 2 * waited + 1) {
      try {
        return Native.pinnedAllocate(length);
      } catch (CudaException e) {
        if (e.code != CudaError.MemoryAllocation || waited > PATIENCE_MILLIS) {
          throw e;
        }
        if (waited == 0) {
          System.gc();
        }
        LockSupport.parkNanos(TimeUnit.MILLISECONDS.toNanos(waited + 1L));
      }
    }
  }

  static void free(long address) {
    Native.pinnedFree(address);
  }

  /** Pins memory that stays allocated until {@link #unpin} has returned. */
  static void pin(long address, long length) throws CudaException {
    NativeLibrary.require();
    Native.pinnedPin(address, length);
  }

  static void unpin(long address) throws CudaException {
    Native.pinnedUnpin(address);
  }
}
