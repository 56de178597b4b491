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
   * <p>The collector cannot see this memory, so this method asks for a collection when memory runs
   * out, and each time the total doubles beyond 1 GiB. A program that allocates many buffers avoids
   * that with {@link #releasePinnedHostBuffer}.
   *
   * @param capacity the size in bytes, from 0 to {@link Integer#MAX_VALUE}
   * @return a direct, little-endian buffer with arbitrary contents
   * @throws CudaException if there is no usable device or not enough memory
   */
  public static ByteBuffer allocatePinnedHostBuffer(long capacity) throws CudaException {
    if (capacity < 0) {
      throw new IllegalArgumentException(Long.toString(capacity));
    }
    if (capacity > Integer.MAX_VALUE) {
      throw new IllegalArgumentException(
          capacity
              + " bytes are more than a ByteBuffer can hold, which is 2147483647; on JDK 22 and"
              + " later, CudaSegments.allocatePinned of the artifact ferrocuda-foreign has no"
              + " limit");
    }
    return PinnedBuffers.allocateBuffer((int) capacity);
  }

  /**
   * Extension: gives a pinned buffer's memory to later pinned buffers, without waiting for the
   * collector or a device. Queued copies and graphs keep the memory for as long as they need it. It
   * goes back to the operating system only after the buffer has been collected.
   *
   * <p>From now on a copy refuses the buffer and its views. Reading and writing them is harmless,
   * but what they hold is unspecified. A second release does nothing.
   *
   * @param buffer a result of {@link #allocatePinnedHostBuffer}
   * @throws IllegalArgumentException if it is any other buffer, or only part of one
   */
  public static void releasePinnedHostBuffer(ByteBuffer buffer) {
    int capacity = buffer.capacity();
    if (!NativeLibrary.isLoaded()) {
      throw new IllegalArgumentException("the buffer is not from allocatePinnedHostBuffer");
    }
    Native.pinnedRelease(buffer, capacity);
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
