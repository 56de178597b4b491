package com.ibm.cuda;

import java.security.AccessController;
import java.security.PrivilegedAction;

/** The library's system properties and its logger. */
final class Settings {
  private Settings() {}

  static System.Logger logger() {
    return System.getLogger("com.ibm.cuda");
  }

  static boolean traceAllocations() {
    return Boolean.parseBoolean(property("ferrocuda.traceAllocations"));
  }

  /** Whether work may be queued. */
  static boolean queue() {
    String chosen = property("ferrocuda.queue");
    if (chosen == null || chosen.equalsIgnoreCase("true")) {
      return true;
    }
    if (!chosen.equalsIgnoreCase("false")) {
      String message = "ferrocuda.queue must be true or false; taking \"" + chosen + "\" for false";
      logger().log(System.Logger.Level.WARNING, message);
    }
    return false;
  }

  /** The NVRTC library or its folder, or null to search for it. */
  static String nvrtc() {
    return property("ferrocuda.nvrtc");
  }

  /** The folder of the compilation cache, or null for no cache. */
  static String cacheFolder() {
    String chosen = property("ferrocuda.cache");
    if (chosen != null && !chosen.isEmpty()) {
      return chosen.equals("off") ? null : chosen;
    }
    String base = System.getenv("XDG_CACHE_HOME");
    if (base == null || !base.startsWith("/")) {
      base = property("user.home").concat("/.cache");
    }
    // A user that has no home gets "?" for one.
    return base.startsWith("/") ? base.concat("/ferrocuda") : null;
  }

  /** The value of a property that is a positive whole number. */
  static int positive(String name, int usual) {
    String chosen = property(name);
    if (chosen != null && !chosen.matches("[1-9][0-9]{0,8}")) {
      throw new IllegalArgumentException(
          name + " must be a whole number from 1 to 999999999, not \"" + chosen + "\"");
    }
    return chosen == null ? usual : Integer.parseInt(chosen);
  }

  private static String property(String name) {
    return AccessController.doPrivileged(
        new PrivilegedAction<String>() {
          @Override
          public String run() {
            return System.getProperty(name);
          }
        });
  }
}
