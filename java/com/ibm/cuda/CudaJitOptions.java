package com.ibm.cuda;

import java.util.Map;
import java.util.TreeMap;

/**
 * Options for the driver's compiler and linker. Values are checked when the options are used. The
 * getters give the results of the latest use, even one that failed, and not the settings.
 */
public final class CudaJitOptions implements Cloneable {
  /** Whether loads from global memory go through the L1 cache. */
  public enum CacheMode {
    /** The compiler decides. */
    DEFAULT(0),
    /** They do not. */
    L1_DISABLED(1),
    /** They do. */
    L1_ENABLED(2);

    /** The driver's number. */
    final int value;

    CacheMode(int value) {
      this.value = value;
    }
  }

  /** What to load when an image has no machine code for exactly this device. */
  public enum Fallback {
    /** Compatible machine code. */
    PreferBinary(1),
    /** PTX. */
    PreferPtx(0);

    /** The driver's number. */
    final int value;

    Fallback(int value) {
      this.value = value;
    }
  }

  // The driver's CU_JIT numbers.
  private static final int MAX_REGISTERS = 0;
  private static final int THREADS_PER_BLOCK = 1;
  private static final int WALL_TIME = 2;
  private static final int INFO_LOG_SIZE = 4;
  private static final int ERROR_LOG_SIZE = 6;
  private static final int OPTIMIZATION_LEVEL = 7;
  private static final int TARGET_FROM_CONTEXT = 8;
  private static final int TARGET = 9;
  private static final int FALLBACK = 10;
  private static final int DEBUG_INFO = 11;
  private static final int VERBOSE = 12;
  private static final int LINE_INFO = 13;
  private static final int CACHE_MODE = 14;

  private final Map<Integer, Integer> settings = new TreeMap<>();
  final JitResults results = new JitResults(null);

  /** Makes options with nothing set. */
  public CudaJitOptions() {}

  /** Null options are the driver's defaults. */
  static CudaJitOptions orDefault(CudaJitOptions options) {
    return options == null ? new CudaJitOptions() : options;
  }

  /** Numbers and values in turn. */
  synchronized int[] settings() {
    int[] pairs = new int[2 * settings.size()];
    int next = 0;
    for (Map.Entry<Integer, Integer> setting : settings.entrySet()) {
      pairs[next++] = setting.getKey();
      pairs[next++] = setting.getValue();
    }
    return pairs;
  }

  private synchronized CudaJitOptions set(int option, int value) {
    settings.put(option, value);
    return this;
  }

  /**
   * Copies the settings, and not the results.
   *
   * @return the copy
   */
  @Override
  protected synchronized CudaJitOptions clone() {
    CudaJitOptions copy = new CudaJitOptions();
    copy.settings.putAll(settings);
    return copy;
  }

  /**
   * Asks for the time that compiling takes.
   *
   * @return these options
   */
  public CudaJitOptions recordWallTime() {
    return set(WALL_TIME, 0);
  }

  /**
   * Sets how global loads are cached.
   *
   * @param mode the mode, or null for the default
   * @return these options
   */
  public CudaJitOptions setCacheMode(CacheMode mode) {
    return set(CACHE_MODE, (mode == null ? CacheMode.DEFAULT : mode).value);
  }

  /**
   * Asks for the error log. An exception's message has it in any case.
   *
   * @param size its bytes, counting a final NUL; 0 for no log
   * @return these options
   */
  public CudaJitOptions setErrorLogBufferSize(int size) {
    return set(ERROR_LOG_SIZE, size);
  }

  /**
   * Asks for the information log.
   *
   * @param size its bytes, counting a final NUL; 0 for no log
   * @return these options
   */
  public CudaJitOptions setInfoLogBufferSize(int size) {
    return set(INFO_LOG_SIZE, size);
  }

  /**
   * Sets whether the code carries debugging information.
   *
   * @param enabled whether it does
   * @return these options
   */
  public CudaJitOptions setGenerateDebugInfo(boolean enabled) {
    return set(DEBUG_INFO, enabled ? 1 : 0);
  }

  /**
   * Sets whether the code carries line numbers.
   *
   * @param enabled whether it does
   * @return these options
   */
  public CudaJitOptions setGenerateLineInfo(boolean enabled) {
    return set(LINE_INFO, enabled ? 1 : 0);
  }

  /**
   * Sets what to load when no machine code matches. A linker refuses this option.
   *
   * @param strategy the choice, or null for PTX
   * @return these options
   */
  public CudaJitOptions setJitFallbackStrategy(Fallback strategy) {
    return set(FALLBACK, (strategy == null ? Fallback.PreferPtx : strategy).value);
  }

  /**
   * Sets whether the information log is detailed.
   *
   * @param verbose whether it is
   * @return these options
   */
  public CudaJitOptions setLogVerbose(boolean verbose) {
    return set(VERBOSE, verbose ? 1 : 0);
  }

  /**
   * Limits the registers of each thread.
   *
   * @param limit the most, or 0 for no limit
   * @return these options
   */
  public CudaJitOptions setMaxRegisters(int limit) {
    return set(MAX_REGISTERS, limit);
  }

  /**
   * Sets how hard the compiler works.
   *
   * @param level from 0 to 4, which is the default
   * @return these options
   */
  public CudaJitOptions setOptimizationLevel(int level) {
    return set(OPTIMIZATION_LEVEL, level);
  }

  /**
   * Sets the architecture to compile for.
   *
   * @param target the architecture
   * @return these options
   */
  public CudaJitOptions setTarget(CudaJitTarget target) {
    return set(TARGET, target.value);
  }

  /**
   * Compiles for the device in use, which is the default.
   *
   * @return these options
   */
  public CudaJitOptions setTargetFromCuContext() {
    return set(TARGET_FROM_CONTEXT, 0);
  }

  /**
   * Limits registers so that a block of this size fits.
   *
   * @param limit the threads in a block
   * @return these options
   */
  public CudaJitOptions setThreadsPerBlock(int limit) {
    return set(THREADS_PER_BLOCK, limit);
  }

  /**
   * Gives the latest error log.
   *
   * @return the text, or "" if there is none or none was asked for
   */
  public String getErrorLogBuffer() {
    return results.errorLog;
  }

  /**
   * Gives the latest information log.
   *
   * @return the text, or "" if there is none or none was asked for
   */
  public String getInfoLogBuffer() {
    return results.infoLog;
  }

  /**
   * Gives the time that the compiler last reported.
   *
   * @return milliseconds, or 0 if it was not asked for
   */
  public float getWallTime() {
    return results.wallTime;
  }

  /**
   * Gives the block size that the compiler last aimed at.
   *
   * @return threads, or 0 if no size was set
   */
  public int getThreadsPerBlock() {
    return results.threadsPerBlock;
  }
}
