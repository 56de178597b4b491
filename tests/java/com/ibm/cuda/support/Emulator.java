package com.ibm.cuda.support;

/** Observes and disturbs the emulator. Meaningful only in a JVM whose driver is the emulator. */
@SuppressWarnings("restricted")
public final class Emulator {
  static {
    System.load(Backend.emulatorFile().toString());
  }

  private Emulator() {}

  /** Returns how often a driver function has been called; null counts all of them. */
  public static native long calls(String symbol);

  /**
   * After {@code skip} more calls of a driver function (null for any), makes one call fail with the
   * driver's raw {@code code} and without effect.
   */
  public static native void failCall(String symbol, long skip, int code);

  /** Cancels {@link #failCall}, and returns the function that was failed, or null if none was. */
  public static native String disarm();

  /**
   * Returns how much of one kind is alive: deviceBytes, pinnedBytes, allocations, streams, events,
   * modules, linkers, graphs or graphExecs.
   */
  public static native long live(String kind);
}
