package com.ibm.cuda;

/** A {@code __device__} or {@code __constant__} variable of a module. */
public final class CudaGlobal {
  private final CudaModule module;
  private final long id;

  CudaGlobal(CudaModule module, long id) {
    this.module = module;
    this.id = id;
  }

  /**
   * Extension: makes a view of the variable. Closing it frees nothing, and unloading the module
   * closes it.
   *
   * @return a new view of all the variable's bytes
   */
  public CudaBuffer asBuffer() {
    long length = Native.bufferLength(id, 0);
    return new CudaBuffer(new Region(id, length).slice(0, length), module);
  }
}
