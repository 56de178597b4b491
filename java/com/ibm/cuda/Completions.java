package com.ibm.cuda;

import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ForkJoinPool;
import java.util.concurrent.ForkJoinWorkerThread;
import java.util.function.Consumer;

/** Completes futures away from the driver's thread, so that their dependants may use a device. */
final class Completions {
  /** Queues a callback that is told of the work's failure, or given null. */
  interface Subscription {
    void add(Consumer<Throwable> callback) throws CudaException;
  }

  /** A dependant that joins another future gets a spare thread from a pool of this kind. */
  private static final ForkJoinPool POOL =
      new ForkJoinPool(
          Math.max(4, Runtime.getRuntime().availableProcessors()),
          Completions::newThread,
          null,
          true);

  private Completions() {}

  static CompletableFuture<Void> of(Subscription subscription) {
    CompletableFuture<Void> future = new CompletableFuture<>();
    try {
      subscription.add(failure -> POOL.execute(() -> settle(future, failure)));
    } catch (CudaException e) {
      future.completeExceptionally(e);
    }
    return future;
  }

  /** Gives a caller its own future, which it may cancel, with the same outcome as a shared one. */
  static CompletableFuture<Void> follow(CompletableFuture<Void> shared) {
    return of(
        callback -> {
          var unused = shared.whenComplete((nothing, failure) -> callback.accept(failure));
        });
  }

  private static void settle(CompletableFuture<Void> future, Throwable failure) {
    if (failure == null) {
      future.complete(null);
    } else {
      future.completeExceptionally(failure);
    }
  }

  private static ForkJoinWorkerThread newThread(ForkJoinPool pool) {
    ForkJoinWorkerThread thread = ForkJoinPool.defaultForkJoinWorkerThreadFactory.newThread(pool);
    thread.setName("ferrocuda-completion");
    return thread;
  }
}
