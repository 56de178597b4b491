package com.ibm.cuda;

import java.nio.ByteBuffer;

/** Facts about the CUDA installation, and pinned host memory. The driver is probed once. */
public final class Cuda {
  private Cuda() {}

  /**
   * Counts the usable devices. If there are none, {@link #describe} says why.
   *
   * @return the count, which is 0 without a driver or a GPU
   * @throws CudaException never; declared for compatibility
   */
  public static int getDeviceCount() throws CudaException {
    return NativeLibrary.isLoaded() ? Native.deviceCount() : 0;
  }

  /**
   * Gives the CUDA version that the driver supports.
   *
   * @return 1000 times the major version plus 10 times the minor, such as 12040
   * @throws CudaException if there is no usable device
   */
  public static int getDriverVersion() throws CudaException {
    NativeLibrary.require();
    return Native.driverVersion();
  }

  /**
   * Gives the driver's version, because CUDA's runtime library is not used.
   *
   * @return the same as {@link #getDriverVersion}
   * @throws CudaException if there is no usable device
   */
  public static int getRuntimeVersion() throws CudaException {
    return getDriverVersion();
  }

  /**
   * Allocates page-locked memory, which a device can copy directly and asynchronously. It is freed
   * once the buffer and its views are unreachable and no queued copy or graph uses it.
   *
   * @param capacity the size in bytes, from 0 to {@link Integer#MAX_VALUE}
   * @return a direct, little-endian buffer with arbitrary contents
   * @throws CudaException if there is no usable device or not enough memory
   */
  public static ByteBuffer allocatePinnedHostBuffer(long capacity) throws CudaException {
    if (capacity < 0 || capacity > Integer.MAX_VALUE) {
      throw new IllegalArgumentException(Long.toString(capacity));
    }
    NativeLibrary.require();
    return PinnedBuffers.allocate((int) capacity);
  }

  /**
   * Extension: reports the driver and the devices, or the reason for none. For each device it says
   * whether work is queued, and if not, why.
   *
   * @return a few lines for people to read
   */
  public static String describe() {
    return NativeLibrary.isLoaded() ? Native.describe() : "No usable GPU: " + NativeLibrary.FAILURE;
  }
}
