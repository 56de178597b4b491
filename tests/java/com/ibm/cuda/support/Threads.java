package com.ibm.cuda.support;

import static org.junit.jupiter.api.Assertions.assertAll;

import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CyclicBarrier;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;

/** Runs parts of a test on other threads, and brings their failures back. */
public final class Threads {
  private static final long LIMIT_SECONDS = 90;

  /** Work without a result. */
  @FunctionalInterface
  public interface Task {
    void run() throws Exception;
  }

  /** The work of one of several threads. */
  @FunctionalInterface
  public interface IndexedTask {
    void run(int index) throws Exception;
  }

  private Threads() {}

  /** Starts a task on a new daemon thread. */
  public static Future<?> start(Task task) {
    FutureTask<?> future =
        new FutureTask<>(
            () -> {
              task.run();
              return null;
            });
    Thread thread = new Thread(future, "test-task");
    thread.setDaemon(true);
    thread.start();
    return future;
  }

  /** Waits a bounded time for a future, and fails with what it threw. */
  public static <T> T join(Future<T> future) {
    try {
      return future.get(LIMIT_SECONDS, TimeUnit.SECONDS);
    } catch (ExecutionException | InterruptedException | TimeoutException e) {
      throw new AssertionError("a task did not end well: " + e, e);
    }
  }

  /** Runs a task on several new threads that begin together, and waits for them all. */
  public static void together(int count, IndexedTask task) {
    CyclicBarrier barrier = new CyclicBarrier(count);
    List<Future<?>> futures = new ArrayList<>();
    for (int i = 0; i < count; i++) {
      int index = i;
      futures.add(
          start(
              () -> {
                barrier.await();
                task.run(index);
              }));
    }
    assertAll(futures.stream().map(future -> () -> join(future)));
  }
}
