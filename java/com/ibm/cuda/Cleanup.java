package com.ibm.cuda;

import java.lang.ref.PhantomReference;
import java.lang.ref.ReferenceQueue;

/**
 * An action that runs once its object has been collected.
 *
 * <p>A {@link java.lang.ref.Cleaner} keeps its thread for good, and its actions keep their class
 * loader. The thread here ends once no action is required, and then nothing outside the library
 * refers to the rest.
 */
final class Cleanup extends PhantomReference<Object> {
  private static final ReferenceQueue<Object> COLLECTED = new ReferenceQueue<>();

  /** Guards every field that can change. */
  private static final Object LOCK = new Object();

  /** The list that keeps pending cleanups reachable. */
  private static Cleanup newest;

  private static long requiredCount;
  private static boolean addedLately;
  private static boolean hasThread;

  private final Runnable action;
  private final boolean required;
  private Cleanup older;
  private Cleanup newer;

  private Cleanup(Object watched, Runnable action, boolean required) {
    super(watched, COLLECTED);
    this.action = action;
    this.required = required;
  }

  /** Keeps the thread until the action has run or been cancelled. */
  static Cleanup require(Object watched, Runnable action) {
    return add(new Cleanup(watched, action, true));
  }

  /** Adds an action that may wait until the thread is next needed, or never run. */
  static void suggest(Object watched, Runnable action) {
    add(new Cleanup(watched, action, false));
  }

  private static Cleanup add(Cleanup cleanup) {
    synchronized (LOCK) {
      cleanup.older = newest;
      if (newest != null) {
        newest.newer = cleanup;
      }
      newest = cleanup;
      requiredCount += cleanup.required ? 1 : 0;
      addedLately = true;
      if (!hasThread) {
        try {
          Daemons.start("ferrocuda-cleanup", new Worker());
          hasThread = true;
        } catch (OutOfMemoryError e) {
          // The caller's object works without the thread, and the next cleanup tries again.
        }
      }
    }
    return cleanup;
  }

  /** Keeps the action from running. Returns false if it has begun or was cancelled before. */
  boolean cancel() {
    synchronized (LOCK) {
      if (newer != null) {
        newer.older = older;
      } else if (newest == this) {
        newest = older;
      } else {
        return false;
      }
      if (older != null) {
        older.newer = newer;
      }
      older = null;
      newer = null;
      requiredCount -= required ? 1 : 0;
    }
    clear();
    return true;
  }

  private static boolean keepThread() {
    synchronized (LOCK) {
      hasThread = addedLately || requiredCount > 0;
      addedLately = false;
      return hasThread;
    }
  }

  private static final class Worker implements Runnable {
    @Override
    public void run() {
      while (true) {
        try {
          // It takes two empty waits in a row to end the thread.
          Cleanup cleanup = (Cleanup) COLLECTED.remove(Daemons.IDLE_MILLIS / 2);
          if (cleanup == null && !keepThread()) {
            return;
          } else if (cleanup != null && cleanup.cancel()) {
            cleanup.action.run();
          }
        } catch (Throwable e) {
          // A full heap, an interrupt or a log handler that throws must not stop the other actions.
        }
      }
    }
  }
}
