package com.ibm.cuda;

import java.util.concurrent.locks.LockSupport;

/**
 * The threads that complete futures. Each task gets one that is idle or new, so none waits behind a
 * dependant that blocks.
 *
 * <p>The JDK's executors can lose a task if the heap is full as they hand it over. Here that takes
 * only a monitor, and what does need memory is repeated until it succeeds.
 */
final class CompletionThreads implements Runnable {
  /** Work that is run again if it fails for lack of memory. */
  abstract static class Task {
    private Task next;

    abstract void run();
  }

  private static final long RETRY_NANOS = 10_000_000;

  /** Its monitor guards its fields. */
  private static final CompletionThreads SHARED = new CompletionThreads();

  private Task first;
  private Task last;
  private int queued;
  private int idle;

  static {
    // Loading a class needs the heap, so those of the retries are loaded now.
    var unused = OutOfMemoryError.class;
    LockSupport.parkNanos(0);
  }

  private CompletionThreads() {}

  static void execute(Task task) {
    boolean hasThread = SHARED.add(task);
    while (!hasThread) {
      try {
        Daemons.start("ferrocuda-completion", SHARED);
        hasThread = true;
      } catch (OutOfMemoryError e) {
        LockSupport.parkNanos(RETRY_NANOS);
        hasThread = SHARED.hasEnoughThreads();
      }
    }
  }

  /** Queues a task, and returns whether an idle thread will take it. */
  private synchronized boolean add(Task task) {
    if (first == null) {
      first = task;
    } else {
      last.next = task;
    }
    last = task;
    queued++;
    notify();
    return hasEnoughThreads();
  }

  private synchronized boolean hasEnoughThreads() {
    return queued <= idle;
  }

  /** Returns null if no task has come for a while. */
  @SuppressWarnings("WaitNotInLoop") // A thread that wakes too soon only ends sooner.
  private synchronized Task take() {
    if (first == null) {
      idle++;
      try {
        wait(Daemons.IDLE_MILLIS);
      } catch (InterruptedException | OutOfMemoryError e) {
        // The thread ends as if its time were up.
      }
      idle--;
    }
    Task task = first;
    if (task != null) {
      first = task.next;
      last = first == null ? null : last;
      task.next = null;
      queued--;
    }
    return task;
  }

  @Override
  public void run() {
    for (Task task = take(); task != null; ) {
      try {
        task.run();
        // An interrupt that a dependant has left is not meant for the next one.
        Thread.interrupted();
        task = take();
      } catch (OutOfMemoryError e) {
        LockSupport.parkNanos(RETRY_NANOS);
      }
    }
  }
}
