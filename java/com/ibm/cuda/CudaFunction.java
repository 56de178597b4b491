package com.ibm.cuda;

import java.lang.ref.Reference;

/** A kernel's code in a module. Wrap it in a {@link CudaKernel} to launch it. */
public final class CudaFunction {
  /** The compute capability that the machine code is for, as ten times major plus minor. */
  public static final int ATTRIBUTE_BINARY_VERSION = 6;

  /** The bytes of constant memory. */
  public static final int ATTRIBUTE_CONST_SIZE_BYTES = 2;

  /** The bytes of local memory for each thread. */
  public static final int ATTRIBUTE_LOCAL_SIZE_BYTES = 3;

  /** The most threads that a block can have. */
  public static final int ATTRIBUTE_MAX_THREADS_PER_BLOCK = 0;

  /** The registers for each thread. */
  public static final int ATTRIBUTE_NUM_REGS = 4;

  /** The compute capability that the PTX was for, as ten times major plus minor. */
  public static final int ATTRIBUTE_PTX_VERSION = 5;

  /** The bytes of static shared memory for each block. */
  public static final int ATTRIBUTE_SHARED_SIZE_BYTES = 1;

  /** Keeps the module from being reported as dropped while its kernels are in use. */
  final CudaModule module;

  final long id;
  final String signature;

  CudaFunction(CudaModule module, long id) {
    this.module = module;
    this.id = id;
    this.signature = Native.functionSignature(id);
  }

  /**
   * Reads a property of the function.
   *
   * @param attribute one of the {@code ATTRIBUTE} constants of {@link CudaFunction}
   * @return its value
   * @throws CudaException if there is no such attribute
   */
  public int getAttribute(int attribute) throws CudaException {
    return Native.functionAttribute(id, attribute);
  }

  /**
   * Sets the cache preference of the function, and so of all its kernels.
   *
   * @param config the new setting
   * @throws CudaException if the device reports an error
   */
  public void setCacheConfig(CudaDevice.CacheConfig config) throws CudaException {
    Native.functionSetCacheConfig(id, config.value);
  }

  /**
   * Sets the bank width of the function, and so of all its kernels.
   *
   * @param config the new setting
   * @throws CudaException if the device reports an error
   */
  public void setSharedMemConfig(CudaDevice.SharedMemConfig config) throws CudaException {
    Native.functionSetSharedMemConfig(id, config.value);
  }

  /** Launches with the values from index {@code first} on. */
  void launch(CudaGrid grid, Object[] values, int first) throws CudaException {
    Arguments arguments = Arguments.borrow(values, first);
    launch(grid, arguments, values);
    arguments.release();
  }

  /** {@code values} holds at least the buffers among the arguments. */
  void launch(CudaGrid grid, Arguments arguments, Object[] values) throws CudaException {
    if (grid == null) {
      // A closed buffer is reported before a missing grid.
      for (Object value : values) {
        Arguments.requireOpen(value);
      }
      throw new NullPointerException("grid");
    }
    Dim3 cluster = grid.cluster;
    boolean clustered = cluster != null;
    try {
      Native.launch(
          id,
          CudaStream.idOf(grid.stream),
          arguments.words,
          arguments.count,
          arguments.entries,
          grid.gridDimX,
          grid.gridDimY,
          grid.gridDimZ,
          grid.blockDimX,
          grid.blockDimY,
          grid.blockDimZ,
          grid.sharedMemBytes,
          clustered,
          clustered ? cluster.x : 0,
          clustered ? cluster.y : 0,
          clustered ? cluster.z : 0,
          grid.cooperative);
    } finally {
      // Rust forgets that a view was closed once it has been collected.
      Reference.reachabilityFence(values);
    }
  }
}
