package com.ibm.cuda;

/** A {@code __device__} or {@code __constant__} variable of a module. */
public final class CudaGlobal {
  private final long id;

  CudaGlobal(long id) {
    this.id = id;
  }

  /**
   * Extension: makes a view of the variable. Closing it frees nothing, and unloading the module
   * closes it.
   *
   * @return a new view of all the variable's bytes
   */
  public CudaBuffer asBuffer() {
    return new CudaBuffer(new Region(id, 0, Native.bufferLength(id)), null);
  }
}
