package com.ibm.cuda;

import java.util.List;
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

  @SuppressWarnings("UnnecessaryLambda") // Linking one later would need the heap.
  private static final Runnable NOTHING = () -> {};

  /** A dependant that joins another future gets a spare thread from a pool of this kind. */
  private static final ForkJoinPool POOL =
      new ForkJoinPool(
          Math.max(4, Runtime.getRuntime().availableProcessors()),
          Completions::newThread,
          Completions::replaceThread,
          true);

  private Completions() {}

  /** One future's way from the driver's thread to the pool. */
  private static final class Completion implements Consumer<Throwable>, Runnable {
    final CompletableFuture<Void> future = new CompletableFuture<>();

    private volatile Throwable failure;

    @Override
    public void accept(Throwable outcome) {
      failure = outcome;
      execute(this);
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
    var unused = List.of(OutOfMemoryError.class, RejectedExecutionException.class);
    LockSupport.parkNanos(0);
    new CompletableFuture<Void>().complete(null);
    new Completion().accept(null);
  }

  /** Gives the pool a task, which may then run more than once. */
  private static void execute(Runnable task) {
    while (true) {
      try {
        POOL.execute(task);
        return;
      } catch (OutOfMemoryError | RejectedExecutionException e) {
        LockSupport.parkNanos(RETRY_NANOS);
      }
    }
  }

  /** A thread that dies may leave tasks with none to run them. A new task starts another. */
  private static void replaceThread(Thread dead, Throwable cause) {
    LockSupport.parkNanos(RETRY_NANOS);
    execute(NOTHING);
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
