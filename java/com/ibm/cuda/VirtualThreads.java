package com.ibm.cuda;

import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.util.concurrent.Semaphore;

/**
 * Makes the calls that may wait for the device. A virtual thread holds its carrier during a native
 * call, so it parks first, or has a platform thread make the call.
 */
final class VirtualThreads {
  /**
   * What a call waits for, and so what its id names. {@code src/bridge/parking.rs} has them too.
   */
  static final int STREAM = 0;

  static final int EVENT = 1;
  static final int DEVICE = 2;
  static final int COPY = 3;
  static final int CLOSE = 4;

  /** What {@code src/runtime/parking.rs} advises. */
  private static final int CALL = 0;

  private static final int PARK = 1;

  /**
   * Limits the platform threads. Their calls wait for the whole device or for its default stream,
   * so those that come later lose little by taking turns.
   */
  private static final Semaphore PLATFORM_THREADS = new Semaphore(64);

  /** Null before JDK 21. */
  private static final MethodHandle IS_VIRTUAL = findIsVirtual();

  /** A native call. */
  interface Call {
    void run() throws CudaException;
  }

  private VirtualThreads() {}

  /** {@code stream} is the one that a copy names, if any. */
  static void await(int awaited, long id, long stream, Call call) throws CudaException {
    if (isVirtual()) {
      parkAndCall(awaited, id, stream, call);
    } else {
      call.run();
    }
  }

  private static void parkAndCall(int awaited, long id, long stream, Call call)
      throws CudaException {
    Semaphore finished = new Semaphore(0);
    int advice = Native.adviseWait(awaited, id, stream, failure -> finished.release());
    if (advice == PARK) {
      finished.acquireUninterruptibly();
      advice = Native.adviseWait(awaited, id, stream, null);
      if (advice != CALL && awaited == STREAM) {
        // What the stream is running now came after this call.
        return;
      }
    }
    if (advice == CALL) {
      call.run();
      return;
    }
    Handed handed = new Handed(call);
    PLATFORM_THREADS.acquireUninterruptibly();
    try {
      CompletionThreads.execute(handed);
    } catch (RuntimeException | Error e) {
      PLATFORM_THREADS.release();
      throw e;
    }
    handed.finished.acquireUninterruptibly();
    handed.rethrow();
  }

  /** A call that a platform thread makes. */
  private static final class Handed extends CompletionThreads.Task {
    final Semaphore finished = new Semaphore(0);
    private final Call call;
    private Throwable failure;

    Handed(Call call) {
      this.call = call;
    }

    @Override
    void run() {
      try {
        call.run();
      } catch (CudaException | RuntimeException | Error e) {
        failure = e;
      }
      // The caller may get no carrier while threads that keep theirs are waiting for a permit.
      PLATFORM_THREADS.release();
      finished.release();
    }

    /** The stack trace becomes that of the thread that wanted the call. */
    void rethrow() throws CudaException {
      if (failure instanceof CudaException) {
        throw (CudaException) failure.fillInStackTrace();
      } else if (failure instanceof RuntimeException) {
        throw (RuntimeException) failure.fillInStackTrace();
      } else if (failure != null) {
        throw (Error) failure;
      }
    }
  }

  private static boolean isVirtual() {
    try {
      return IS_VIRTUAL != null && (boolean) IS_VIRTUAL.invokeExact(Thread.currentThread());
    } catch (Throwable impossible) {
      throw new LinkageError("Thread.isVirtual failed", impossible);
    }
  }

  private static MethodHandle findIsVirtual() {
    try {
      return MethodHandles.publicLookup()
          .findVirtual(Thread.class, "isVirtual", MethodType.methodType(boolean.class));
    } catch (ReflectiveOperationException beforeJdk21) {
      return null;
    }
  }
}
