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

  /** Makes every call of a driver function fail with the driver's raw {@code code}. */
  public static native void failEveryCall(String symbol, int code);

  /** Makes every launch of a kernel, and of a graph that holds it, fail with a raw {@code code}. */
  public static native void refuseKernel(String name, int code);

  /** Cancels all failures, and returns the function that was failed, or null if none was. */
  public static native String disarm();

  /**
   * Returns how much of one kind is alive: deviceBytes, pinnedBytes, addressRanges, allocations,
   * pools, poolAllocations, streams, events, modules, linkers, graphs or graphExecs. What pools
   * have reserved is part of deviceBytes. A pool's allocation lives until its stream reaches the
   * free.
   */
  public static native long live(String kind);

  /** Destroys a device's context with all that is in it, as {@code cudaDeviceReset} does. */
  public static native void resetDevice(int device);

  /** Returns whether a device's primary context exists. */
  public static native boolean hasContext(int device);

  /** Returns how many kernels have begun to run, from plain launches and from graphs. */
  public static native long kernelsRun();

  /** Returns how many graphs were instantiated while their device had unfinished work. */
  public static native long busyInstantiations();

  /** Returns how many calls named a destroyed object, themselves or through a graph. */
  public static native long staleUses();

  /** Returns the {@code CUfunc_cache} that the latest kernel ran with. */
  public static native int latestCacheConfig();
}
