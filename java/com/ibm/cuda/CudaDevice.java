package com.ibm.cuda;

import java.util.Arrays;

/** A GPU, by its id. Its work runs in CUDA's primary context, which other libraries share. */
public final class CudaDevice {
  /** The number of copy engines. */
  public static final int ATTRIBUTE_ASYNC_ENGINE_COUNT = 40;

  /** 1 if kernels can address host memory. */
  public static final int ATTRIBUTE_CAN_MAP_HOST_MEMORY = 19;

  /** The peak clock, in kHz. */
  public static final int ATTRIBUTE_CLOCK_RATE = 13;

  /** Ten times the major compute capability, plus the minor. */
  public static final int ATTRIBUTE_COMPUTE_CAPABILITY = -1;

  /** The major compute capability. */
  public static final int ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR = 75;

  /** The minor compute capability. */
  public static final int ATTRIBUTE_COMPUTE_CAPABILITY_MINOR = 76;

  /** One of the {@code COMPUTE_MODE} constants. */
  public static final int ATTRIBUTE_COMPUTE_MODE = 20;

  /** 1 if kernels can run at the same time. */
  public static final int ATTRIBUTE_CONCURRENT_KERNELS = 31;

  /** 1 if memory errors are corrected. */
  public static final int ATTRIBUTE_ECC_ENABLED = 32;

  /** The width of the memory bus, in bits. */
  public static final int ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH = 37;

  /** 1 if the device shares the host's memory. */
  public static final int ATTRIBUTE_INTEGRATED = 18;

  /** 1 if a watchdog limits a kernel's time. */
  public static final int ATTRIBUTE_KERNEL_EXEC_TIMEOUT = 17;

  /** The size of the L2 cache, in bytes. */
  public static final int ATTRIBUTE_L2_CACHE_SIZE = 38;

  /** The most layers in a layered 1D surface. */
  public static final int ATTRIBUTE_MAXIMUM_SURFACE1D_LAYERED_LAYERS = 62;

  /** The largest width of a layered 1D surface. */
  public static final int ATTRIBUTE_MAXIMUM_SURFACE1D_LAYERED_WIDTH = 61;

  /** The largest width of a 1D surface. */
  public static final int ATTRIBUTE_MAXIMUM_SURFACE1D_WIDTH = 55;

  /** The largest height of a 2D surface. */
  public static final int ATTRIBUTE_MAXIMUM_SURFACE2D_HEIGHT = 57;

  /** The largest height of a layered 2D surface. */
  public static final int ATTRIBUTE_MAXIMUM_SURFACE2D_LAYERED_HEIGHT = 64;

  /** The most layers in a layered 2D surface. */
  public static final int ATTRIBUTE_MAXIMUM_SURFACE2D_LAYERED_LAYERS = 65;

  /** The largest width of a layered 2D surface. */
  public static final int ATTRIBUTE_MAXIMUM_SURFACE2D_LAYERED_WIDTH = 63;

  /** The largest width of a 2D surface. */
  public static final int ATTRIBUTE_MAXIMUM_SURFACE2D_WIDTH = 56;

  /** The largest depth of a 3D surface. */
  public static final int ATTRIBUTE_MAXIMUM_SURFACE3D_DEPTH = 60;

  /** The largest height of a 3D surface. */
  public static final int ATTRIBUTE_MAXIMUM_SURFACE3D_HEIGHT = 59;

  /** The largest width of a 3D surface. */
  public static final int ATTRIBUTE_MAXIMUM_SURFACE3D_WIDTH = 58;

  /** The most layers in a layered cubemap surface. */
  public static final int ATTRIBUTE_MAXIMUM_SURFACECUBEMAP_LAYERED_LAYERS = 68;

  /** The largest width of a layered cubemap surface. */
  public static final int ATTRIBUTE_MAXIMUM_SURFACECUBEMAP_LAYERED_WIDTH = 67;

  /** The largest width of a cubemap surface. */
  public static final int ATTRIBUTE_MAXIMUM_SURFACECUBEMAP_WIDTH = 66;

  /** The most layers in a layered 1D texture. */
  public static final int ATTRIBUTE_MAXIMUM_TEXTURE1D_LAYERED_LAYERS = 43;

  /** The largest width of a layered 1D texture. */
  public static final int ATTRIBUTE_MAXIMUM_TEXTURE1D_LAYERED_WIDTH = 42;

  /** The largest width of a linear 1D texture. */
  public static final int ATTRIBUTE_MAXIMUM_TEXTURE1D_LINEAR_WIDTH = 69;

  /** The largest width of a mipmapped 1D texture. */
  public static final int ATTRIBUTE_MAXIMUM_TEXTURE1D_MIPMAPPED_WIDTH = 77;

  /** The largest width of a 1D texture. */
  public static final int ATTRIBUTE_MAXIMUM_TEXTURE1D_WIDTH = 21;

  /** The largest height of a gather 2D texture. */
  public static final int ATTRIBUTE_MAXIMUM_TEXTURE2D_GATHER_HEIGHT = 46;

  /** The largest width of a gather 2D texture. */
  public static final int ATTRIBUTE_MAXIMUM_TEXTURE2D_GATHER_WIDTH = 45;

  /** The largest height of a 2D texture. */
  public static final int ATTRIBUTE_MAXIMUM_TEXTURE2D_HEIGHT = 23;

  /** The largest height of a layered 2D texture. */
  public static final int ATTRIBUTE_MAXIMUM_TEXTURE2D_LAYERED_HEIGHT = 28;

  /** The most layers in a layered 2D texture. */
  public static final int ATTRIBUTE_MAXIMUM_TEXTURE2D_LAYERED_LAYERS = 29;

  /** The largest width of a layered 2D texture. */
  public static final int ATTRIBUTE_MAXIMUM_TEXTURE2D_LAYERED_WIDTH = 27;

  /** The largest height of a linear 2D texture. */
  public static final int ATTRIBUTE_MAXIMUM_TEXTURE2D_LINEAR_HEIGHT = 71;

  /** The largest pitch of a linear 2D texture. */
  public static final int ATTRIBUTE_MAXIMUM_TEXTURE2D_LINEAR_PITCH = 72;

  /** The largest width of a linear 2D texture. */
  public static final int ATTRIBUTE_MAXIMUM_TEXTURE2D_LINEAR_WIDTH = 70;

  /** The largest height of a mipmapped 2D texture. */
  public static final int ATTRIBUTE_MAXIMUM_TEXTURE2D_MIPMAPPED_HEIGHT = 74;

  /** The largest width of a mipmapped 2D texture. */
  public static final int ATTRIBUTE_MAXIMUM_TEXTURE2D_MIPMAPPED_WIDTH = 73;

  /** The largest width of a 2D texture. */
  public static final int ATTRIBUTE_MAXIMUM_TEXTURE2D_WIDTH = 22;

  /** The largest depth of a 3D texture. */
  public static final int ATTRIBUTE_MAXIMUM_TEXTURE3D_DEPTH = 26;

  /** The alternate largest depth of a 3D texture. */
  public static final int ATTRIBUTE_MAXIMUM_TEXTURE3D_DEPTH_ALTERNATE = 49;

  /** The largest height of a 3D texture. */
  public static final int ATTRIBUTE_MAXIMUM_TEXTURE3D_HEIGHT = 25;

  /** The alternate largest height of a 3D texture. */
  public static final int ATTRIBUTE_MAXIMUM_TEXTURE3D_HEIGHT_ALTERNATE = 48;

  /** The largest width of a 3D texture. */
  public static final int ATTRIBUTE_MAXIMUM_TEXTURE3D_WIDTH = 24;

  /** The alternate largest width of a 3D texture. */
  public static final int ATTRIBUTE_MAXIMUM_TEXTURE3D_WIDTH_ALTERNATE = 47;

  /** The most layers in a layered cubemap texture. */
  public static final int ATTRIBUTE_MAXIMUM_TEXTURECUBEMAP_LAYERED_LAYERS = 54;

  /** The largest width of a layered cubemap texture. */
  public static final int ATTRIBUTE_MAXIMUM_TEXTURECUBEMAP_LAYERED_WIDTH = 53;

  /** The largest width of a cubemap texture. */
  public static final int ATTRIBUTE_MAXIMUM_TEXTURECUBEMAP_WIDTH = 52;

  /** The largest x size of a block. */
  public static final int ATTRIBUTE_MAX_BLOCK_DIM_X = 2;

  /** The largest y size of a block. */
  public static final int ATTRIBUTE_MAX_BLOCK_DIM_Y = 3;

  /** The largest z size of a block. */
  public static final int ATTRIBUTE_MAX_BLOCK_DIM_Z = 4;

  /** The largest x size of a grid. */
  public static final int ATTRIBUTE_MAX_GRID_DIM_X = 5;

  /** The largest y size of a grid. */
  public static final int ATTRIBUTE_MAX_GRID_DIM_Y = 6;

  /** The largest z size of a grid. */
  public static final int ATTRIBUTE_MAX_GRID_DIM_Z = 7;

  /** The largest pitch of a copy, in bytes. */
  public static final int ATTRIBUTE_MAX_PITCH = 11;

  /** The most 32-bit registers in a block. */
  public static final int ATTRIBUTE_MAX_REGISTERS_PER_BLOCK = 12;

  /** The bytes of shared memory that a block has without opting in. */
  public static final int ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK = 8;

  /** The most threads in a block. */
  public static final int ATTRIBUTE_MAX_THREADS_PER_BLOCK = 1;

  /** The most threads resident on a multiprocessor. */
  public static final int ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR = 39;

  /** The peak memory clock, in kHz. */
  public static final int ATTRIBUTE_MEMORY_CLOCK_RATE = 36;

  /** The number of multiprocessors. */
  public static final int ATTRIBUTE_MULTIPROCESSOR_COUNT = 16;

  /** The PCI bus. */
  public static final int ATTRIBUTE_PCI_BUS_ID = 33;

  /** The PCI slot. */
  public static final int ATTRIBUTE_PCI_DEVICE_ID = 34;

  /** The PCI domain. */
  public static final int ATTRIBUTE_PCI_DOMAIN_ID = 50;

  /** 1 if streams have priorities. */
  public static final int ATTRIBUTE_STREAM_PRIORITIES_SUPPORTED = 78;

  /** The alignment of a surface, in bytes. */
  public static final int ATTRIBUTE_SURFACE_ALIGNMENT = 30;

  /** 1 if the device uses the Windows TCC driver. */
  public static final int ATTRIBUTE_TCC_DRIVER = 35;

  /** The alignment of a texture, in bytes. */
  public static final int ATTRIBUTE_TEXTURE_ALIGNMENT = 14;

  /** The alignment of a texture's pitch, in bytes. */
  public static final int ATTRIBUTE_TEXTURE_PITCH_ALIGNMENT = 51;

  /** The size of constant memory, in bytes. */
  public static final int ATTRIBUTE_TOTAL_CONSTANT_MEMORY = 9;

  /** 1 if host and device share an address space. */
  public static final int ATTRIBUTE_UNIFIED_ADDRESSING = 41;

  /** The threads in a warp. */
  public static final int ATTRIBUTE_WARP_SIZE = 10;

  /** Any number of processes may use the device. */
  public static final int COMPUTE_MODE_DEFAULT = 0;

  /** One process at a time may use the device. */
  public static final int COMPUTE_MODE_PROCESS_EXCLUSIVE = 3;

  /** Nothing may use the device. */
  public static final int COMPUTE_MODE_PROHIBITED = 2;

  /** One thread at a time may use the device. */
  public static final int COMPUTE_MODE_THREAD_EXCLUSIVE = 1;

  /** The context flag that keeps local memory at its peak. */
  public static final int FLAG_LMEM_RESIZE_TO_MAX = 16;

  /** The context flag that allows mapped host memory. */
  public static final int FLAG_MAP_HOST = 8;

  /** The context flag that lets the driver choose how to wait. */
  public static final int FLAG_SCHED_AUTO = 0;

  /** The context flag for waiting asleep. */
  public static final int FLAG_SCHED_BLOCKING_SYNC = 4;

  /** The context flag for waiting in a spin. */
  public static final int FLAG_SCHED_SPIN = 1;

  /** The context flag for yielding while waiting. */
  public static final int FLAG_SCHED_YIELD = 2;

  /** The bits of the {@code FLAG_SCHED} constants. */
  public static final int MASK_SCHED = 7;

  /** How to divide on-chip memory between the L1 cache and shared memory. */
  public enum CacheConfig {
    /** As much of each. */
    PREFER_EQUAL(3),
    /** More cache. */
    PREFER_L1(2),
    /** Let the driver choose. */
    PREFER_NONE(0),
    /** More shared memory. */
    PREFER_SHARED(1);

    /** The driver's number. */
    final int value;

    CacheConfig(int value) {
      this.value = value;
    }
  }

  /** A resource whose size a program can set. */
  public enum Limit {
    /** The launches from the device that may be waiting. */
    DEV_RUNTIME_PENDING_LAUNCH_COUNT(4),
    /** The deepest nested kernel that may synchronize. */
    DEV_RUNTIME_SYNC_DEPTH(3),
    /** The bytes of heap for {@code malloc} in kernels. */
    MALLOC_HEAP_SIZE(2),
    /** The bytes of buffer for {@code printf} in kernels. */
    PRINTF_FIFO_SIZE(1),
    /** The bytes of stack for each thread. */
    STACK_SIZE(0);

    /** The driver's number. */
    final int value;

    Limit(int value) {
      this.value = value;
    }
  }

  /** The width of a shared-memory bank. Current devices ignore it. */
  public enum SharedMemConfig {
    /** The device's own. */
    DEFAULT_BANK_SIZE(0),
    /** Eight bytes. */
    EIGHT_BYTE_BANK_SIZE(2),
    /** Four bytes. */
    FOUR_BYTE_BANK_SIZE(1);

    /** The driver's number. */
    final int value;

    SharedMemConfig(int value) {
      this.value = value;
    }
  }

  private final int deviceId;

  /**
   * Names a device. The id is checked when the device is used.
   *
   * @param deviceId from 0 to one less than {@link #getCount}
   */
  public CudaDevice(int deviceId) {
    this.deviceId = deviceId;
  }

  /**
   * Counts the usable devices.
   *
   * @return the same as {@link Cuda#getDeviceCount}
   * @throws CudaException never; declared for compatibility
   */
  public static int getCount() throws CudaException {
    return Cuda.getDeviceCount();
  }

  /**
   * Gives the CUDA version that the driver supports.
   *
   * @return the version, such as 12040
   * @throws CudaException if there is no usable device
   * @deprecated Use {@link Cuda#getDriverVersion}.
   */
  @Deprecated
  @SuppressWarnings("InlineMeSuggester")
  public static int getDriverVersion() throws CudaException {
    return Cuda.getDriverVersion();
  }

  /**
   * Gives the CUDA version that the driver supports.
   *
   * @return the version, such as 12040
   * @throws CudaException if there is no usable device
   * @deprecated Use {@link Cuda#getRuntimeVersion}.
   */
  @Deprecated
  @SuppressWarnings("InlineMeSuggester")
  public static int getRuntimeVersion() throws CudaException {
    return Cuda.getRuntimeVersion();
  }

  /** The id for a native call. */
  int id() throws CudaException {
    NativeLibrary.require();
    return deviceId;
  }

  /**
   * Gives the id.
   *
   * @return the number that this was made with
   */
  public int getDeviceId() {
    return deviceId;
  }

  /**
   * Gives the product name.
   *
   * @return the driver's name for the device
   * @throws CudaException if the device reports an error
   */
  public String getName() throws CudaException {
    return Native.deviceName(id());
  }

  /**
   * Reads a property.
   *
   * @param attribute one of the {@code ATTRIBUTE} constants
   * @return its value
   * @throws CudaException if the attribute or the device does not exist
   */
  public int getAttribute(int attribute) throws CudaException {
    return Native.deviceAttribute(id(), attribute);
  }

  /**
   * Measures the free memory, counting what closed buffers left for reuse. It waits for no work.
   *
   * @return bytes
   * @throws CudaException if the device reports an error
   */
  public long getFreeMemory() throws CudaException {
    return Native.deviceMemory(id(), true);
  }

  /**
   * Measures the device's memory.
   *
   * @return bytes
   * @throws CudaException if the device reports an error
   */
  public long getTotalMemory() throws CudaException {
    return Native.deviceMemory(id(), false);
  }

  /**
   * Gives the priority of the most urgent streams.
   *
   * @return the smallest number that is a priority
   * @throws CudaException if the device reports an error
   */
  public int getGreatestStreamPriority() throws CudaException {
    return Native.devicePriority(id(), true);
  }

  /**
   * Gives the priority of the least urgent streams.
   *
   * @return the largest number that is a priority
   * @throws CudaException if the device reports an error
   */
  public int getLeastStreamPriority() throws CudaException {
    return Native.devicePriority(id(), false);
  }

  /**
   * Reads a limit.
   *
   * @param limit which one
   * @return its value
   * @throws CudaException if the device does not have it
   */
  public long getLimit(Limit limit) throws CudaException {
    int which = limit.value;
    return Native.deviceLimit(id(), which);
  }

  /**
   * Sets a limit.
   *
   * @param limit which one
   * @param value its new value, taken as unsigned
   * @throws CudaException if the device does not have it, or it can no longer change
   */
  public void setLimit(Limit limit, long value) throws CudaException {
    CudaPermission.check("setDeviceLimit");
    int which = limit.value;
    Native.deviceSetLimit(id(), which, value);
  }

  /**
   * Reads the cache preference.
   *
   * @return the one in force
   * @throws CudaException if the device reports an error
   */
  public CacheConfig getCacheConfig() throws CudaException {
    int value = Native.deviceCacheConfig(id());
    return Arrays.stream(CacheConfig.values())
        .filter(config -> config.value == value)
        .findAny()
        .orElseThrow();
  }

  /**
   * Sets the cache preference for kernels that have none of their own.
   *
   * @param config the new setting
   * @throws CudaException if the device reports an error
   */
  public void setCacheConfig(CacheConfig config) throws CudaException {
    CudaPermission.check("configureDeviceCache");
    int value = config.value;
    Native.deviceSetCacheConfig(id(), value);
  }

  /**
   * Reads the bank width.
   *
   * @return the one in force
   * @throws CudaException if the device reports an error
   */
  public SharedMemConfig getSharedMemConfig() throws CudaException {
    int value = Native.deviceSharedMemConfig(id());
    return Arrays.stream(SharedMemConfig.values())
        .filter(config -> config.value == value)
        .findAny()
        .orElseThrow();
  }

  /**
   * Sets the bank width for kernels that have none of their own.
   *
   * @param config the new setting
   * @throws CudaException if the device reports an error
   */
  public void setSharedMemConfig(SharedMemConfig config) throws CudaException {
    CudaPermission.check("configureDeviceSharedMemory");
    int value = config.value;
    Native.deviceSetSharedMemConfig(id(), value);
  }

  /**
   * Asks whether kernels on this device could reach the memory of another.
   *
   * @param peerDevice the other device
   * @return whether {@link #enablePeerAccess} can succeed
   * @throws CudaException if the device reports an error
   */
  public boolean canAccessPeer(CudaDevice peerDevice) throws CudaException {
    int peer = peerDevice.deviceId;
    return Native.deviceCanAccess(id(), peer);
  }

  /**
   * Lets kernels on this device reach the memory of another. Copies do not need this.
   *
   * @param peerDevice the other device
   * @throws CudaException if that is impossible or allowed already
   */
  public void enablePeerAccess(CudaDevice peerDevice) throws CudaException {
    CudaPermission.check("peerAccess.enable");
    int peer = peerDevice.deviceId;
    Native.deviceSetPeerAccess(id(), peer, true);
  }

  /**
   * Undoes {@link #enablePeerAccess}.
   *
   * @param peerDevice the other device
   * @throws CudaException if access is not enabled
   */
  public void disablePeerAccess(CudaDevice peerDevice) throws CudaException {
    CudaPermission.check("peerAccess.disable");
    int peer = peerDevice.deviceId;
    Native.deviceSetPeerAccess(id(), peer, false);
  }

  /**
   * Waits for the work on all streams.
   *
   * @throws CudaException if that work failed
   */
  public void synchronize() throws CudaException {
    int device = id();
    awaitIdle(() -> Native.deviceSynchronize(device));
  }

  /** Makes a call that waits for all the work on this device. */
  void awaitIdle(VirtualThreads.Call call) throws CudaException {
    VirtualThreads.await(VirtualThreads.DEVICE, getDeviceId(), Native.DEFAULT_STREAM, call);
  }

  /**
   * Queues a callback on the default stream, as {@link CudaStream#addCallback(Runnable)} does.
   *
   * @param callback what to run
   * @throws CudaException if the device reports an error
   */
  public void addCallback(Runnable callback) throws CudaException {
    CudaStream.addCallback(this, Native.DEFAULT_STREAM, callback);
  }

  /**
   * Extension: says that a long run of work is coming on the default stream.
   *
   * @return the batch, to be closed
   * @throws CudaException if the device reports an error
   */
  public CudaBatch batch() throws CudaException {
    return new CudaBatch(this, Native.DEFAULT_STREAM);
  }

  @Override
  public boolean equals(Object other) {
    return other instanceof CudaDevice && ((CudaDevice) other).deviceId == deviceId;
  }

  @Override
  public int hashCode() {
    return deviceId;
  }
}
