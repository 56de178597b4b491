package com.ibm.cuda;

import java.security.AccessController;
import java.security.PrivilegedAction;

/**
 * Starts the library's Java threads. Several applications may share the library, so a thread
 * inherits nothing that would keep the class loader of the one that happened to start it.
 */
final class Daemons {
  /** How long a thread stays without work. */
  static final long IDLE_MILLIS = 3000;

  private Daemons() {}

  /** Throws {@link OutOfMemoryError} if there is no room for a thread. */
  static void start(String name, Runnable work) {
    // A thread keeps the protection domains of the stack that made it, as far as this call.
    AccessController.doPrivileged(
            new PrivilegedAction<Thread>() {
              @Override
              public Thread run() {
                return create(name, work);
              }
            })
        .start();
  }

  private static Thread create(String name, Runnable work) {
    Thread thread;
    try {
      ThreadGroup group = Thread.currentThread().getThreadGroup();
      while (group.getParent() != null) {
        group = group.getParent();
      }
      thread = new Thread(group, work, name, 0, false);
      thread.setContextClassLoader(ClassLoader.getSystemClassLoader());
    } catch (SecurityException e) {
      thread = new Thread(null, work, name, 0, false);
    }
    thread.setDaemon(true);
    return thread;
  }
}
