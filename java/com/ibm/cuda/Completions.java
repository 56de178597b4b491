package com.ibm.cuda;

import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.SynchronousQueue;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Consumer;

/**
 * Completes futures away from the driver's thread, so that their dependants may use a device.
 *
 * <p>The heap may be full just as the work finishes, and nobody would be told of an error then. So
 * each step is repeated until it succeeds.
 */
final class Completions {
  /** Queues a callback that is told of the work's failure, or given null. */
  interface Subscription {
    void add(Consumer<Throwable> callback) throws CudaException;
  }

  private static final long RETRY_NANOS = 10_000_000;
  private static final long IDLE_SECONDS = 5;

  /**
   * Each completion is handed straight to a thread. So none waits behind a dependant that blocks,
   * and none can be left in a queue whose threads have died for lack of memory.
   */
  private static final Executor POOL =
      new ThreadPoolExecutor(
          0,
          Integer.MAX_VALUE,
          IDLE_SECONDS,
          TimeUnit.SECONDS,
          new SynchronousQueue<>(),
          Completions::newThread);

  private Completions() {}

  /** One future's way from the driver's thread to the pool. */
  private static final class Completion implements Consumer<Throwable>, Runnable {
    final CompletableFuture<Void> future = new CompletableFuture<>();

    private volatile Throwable failure;

    @Override
    public void accept(Throwable outcome) {
      failure = outcome;
      while (true) {
        try {
          POOL.execute(this);
          return;
        } catch (OutOfMemoryError e) {
          LockSupport.parkNanos(RETRY_NANOS);
        }
      }
    }

    @Override
    public void run() {
      while (true) {
        try {
          if (failure == null) {
            future.complete(null);
          } else {
            future.completeExceptionally(failure);
          }
          return;
        } catch (OutOfMemoryError e) {
          LockSupport.parkNanos(RETRY_NANOS);
        }
      }
    }
  }

  static {
    // Loading a class needs the heap too, and one that has failed to initialize stays unusable. So
    // everything that a completion may need is used once now.
    var unused = OutOfMemoryError.class;
    LockSupport.parkNanos(0);
    new CompletableFuture<Void>().complete(null);
    new Completion().accept(null);
  }

  static CompletableFuture<Void> of(Subscription subscription) {
    Completion completion = new Completion();
    try {
      subscription.add(completion);
    } catch (CudaException e) {
      completion.future.completeExceptionally(e);
    }
    return completion.future;
  }

  /** Gives a caller its own future, which it may cancel, with the same outcome as a shared one. */
  static CompletableFuture<Void> follow(CompletableFuture<Void> shared) {
    return of(
        callback -> {
          var unused = shared.whenComplete((nothing, failure) -> callback.accept(failure));
        });
  }

  private static Thread newThread(Runnable worker) {
    Thread thread = new Thread(null, worker, "ferrocuda-completion", 0, false);
    thread.setDaemon(true);
    return thread;
  }
}
