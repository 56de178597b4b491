package com.ibm.cuda;

import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ForkJoinPool;
import java.util.concurrent.ForkJoinWorkerThread;
import java.util.concurrent.RejectedExecutionException;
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
  private static final long POLL_NANOS = 100_000;

  /** A dependant that joins another future gets a spare thread from a pool of this kind. */
  private static final ForkJoinPool POOL =
      new ForkJoinPool(
          Math.max(4, Runtime.getRuntime().availableProcessors()),
          Completions::newThread,
          null,
          true);

  private Completions() {}

  /** One future's way from the driver's thread to the pool. */
  private static final class Completion implements Consumer<Throwable>, Runnable {
    final CompletableFuture<Void> future = new CompletableFuture<>();

    private volatile Throwable failure;
    private volatile boolean started;

    @Override
    public void accept(Throwable outcome) {
      failure = outcome;
      // The pool's first thread may die as it starts, which leaves the task with none to run it.
      boolean mustSeeItStart = false;
      while (!started) {
        try {
          mustSeeItStart |= POOL.getPoolSize() == 0;
          POOL.execute(this);
          if (!mustSeeItStart) {
            return;
          }
        } catch (OutOfMemoryError | RejectedExecutionException e) {
          mustSeeItStart = true;
        }
        for (long waited = 0; !started && waited < RETRY_NANOS; waited += POLL_NANOS) {
          LockSupport.parkNanos(POLL_NANOS);
        }
      }
    }

    @Override
    public void run() {
      started = true;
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
    // A class that fails to load or initialize for lack of memory stays unusable, so take a first
    // completion all the way now.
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

  private static ForkJoinWorkerThread newThread(ForkJoinPool pool) {
    ForkJoinWorkerThread thread = ForkJoinPool.defaultForkJoinWorkerThreadFactory.newThread(pool);
    thread.setName("ferrocuda-completion");
    return thread;
  }
}
