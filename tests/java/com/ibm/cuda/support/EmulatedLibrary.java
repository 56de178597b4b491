package com.ibm.cuda.support;

import static org.junit.jupiter.api.Assertions.assertTrue;

/** The other library that the emulator itself plays. */
@SuppressWarnings("restricted")
final class EmulatedLibrary implements OtherLibrary {
  static {
    System.load(Backend.emulatorFile().toString());
  }

  @Override
  public void reset() {
    Emulator.resetDevice(0);
  }

  @Override
  public long allocate(long bytes) {
    return checked(allocate0(bytes));
  }

  @Override
  public void write(long address, int value) {
    checked(write0(address, value));
  }

  @Override
  public int read(long address) {
    return (int) checked(read0(address, true));
  }

  @Override
  public int readAtOnce(long address) {
    return (int) checked(read0(address, false));
  }

  @Override
  public long freeMemory() {
    return checked(freeMemory0());
  }

  @Override
  public native void beginCapture();

  @Override
  public native boolean endCapture();

  @Override
  public void setStackLimit(long bytes) {
    checked(setStackLimit0(bytes));
  }

  @Override
  public void setCacheConfig(int config) {
    checked(setCacheConfig0(config));
  }

  private static long checked(long result) {
    assertTrue(result >= 0, () -> "the other library got status " + -result);
    return result;
  }

  private static native long allocate0(long bytes);

  private static native long freeMemory0();

  private static native long write0(long address, int value);

  private static native long read0(long address, boolean ordered);

  private static native long setStackLimit0(long bytes);

  private static native long setCacheConfig0(int config);
}
