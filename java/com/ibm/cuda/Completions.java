package com.ibm.cuda;

import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;

/**
 * Completes futures away from the driver's thread, so that their dependants may use a device.
 *
 * <p>The heap may be full just as the work finishes, and nobody would be told of an error then. So
 * all that a completion needs is made beforehand.
 */
final class Completions {
  /** Queues a callback that is told of the work's failure, or given null. */
  interface Subscription {
    void add(Consumer<Throwable> callback) throws CudaException;
  }

  private Completions() {}

  /** One future's way from the driver's thread to one that may run its dependants. */
  private static final class Completion extends CompletionThreads.Task
      implements Consumer<Throwable> {
    final CompletableFuture<Void> future = new CompletableFuture<>();

    private volatile Throwable failure;

    @Override
    public void accept(Throwable outcome) {
      failure = outcome;
      CompletionThreads.execute(this);
    }

    @Override
    void run() {
      if (failure == null) {
        future.complete(null);
      } else {
        future.completeExceptionally(failure);
      }
    }
  }

  static {
    // Linking code needs the heap too, so both ways of completing a future that another follows
    // are taken once now.
    CompletableFuture<Void> succeeds = new CompletableFuture<>();
    CompletableFuture<Void> fails = new CompletableFuture<>();
    var unused = List.of(follow(succeeds), follow(fails));
    succeeds.complete(null);
    fails.completeExceptionally(new IllegalStateException());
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
}
