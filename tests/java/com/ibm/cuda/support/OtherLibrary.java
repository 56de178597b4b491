package com.ibm.cuda.support;

import com.ibm.cuda.CudaException;

/**
 * A second library in the process, which uses device 0's primary context behind ferrocuda's back.
 * On a GPU it is JCuda, so the test needs a JVM of its own with {@link #JVM_OPTION}.
 */
public interface OtherLibrary {
  /** JCuda's own JNI code does not pass {@code -Xcheck:jni}. */
  String JVM_OPTION = "-XX:-CheckJNICalls";

  /** Returns the library that suits the backend. */
  static OtherLibrary load() throws CudaException {
    return Backend.isEmulator() ? new EmulatedLibrary() : new JCudaLibrary();
  }

  /** Destroys the context, as {@code cudaDeviceReset} does. Any other call makes it again. */
  void reset();

  /** Allocates device memory, and returns its address. */
  long allocate(long bytes);

  /** Queues the store of an int on the default stream. */
  void write(long address, int value);

  /** Reads an int on the default stream. */
  int read(long address);

  /** Reads an int on a non-blocking stream, which waits for nothing. */
  int readAtOnce(long address);

  /** Returns the free device memory. */
  long freeMemory();

  /** Begins to capture a stream in the global mode, which forbids many calls to every thread. */
  void beginCapture();

  /** Ends the capture, and returns whether it was still valid. */
  boolean endCapture();

  /** Sets the bytes of stack for each thread. */
  void setStackLimit(long bytes);

  /** Sets the context's {@code CUfunc_cache}. */
  void setCacheConfig(int config);
}
