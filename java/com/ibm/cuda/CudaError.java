package com.ibm.cuda;

/** Values of {@link CudaException#code}, numbered as in CUDA's runtime before version 10.1. */
public interface CudaError {
  /** Nothing is wrong. */
  int Success = 0;

  /** A launch has no configuration. */
  int MissingConfiguration = 1;

  /** There is not enough memory. */
  int MemoryAllocation = 2;

  /** CUDA could not start. */
  int InitializationError = 3;

  /** A kernel faulted. */
  int LaunchFailure = 4;

  /** A kernel ran past the watchdog's limit. */
  int LaunchTimeout = 6;

  /** A block needs more registers than there are. */
  int LaunchOutOfResources = 7;

  /** The function does not exist for this device. */
  int InvalidDeviceFunction = 8;

  /** A launch configuration is wrong. */
  int InvalidConfiguration = 9;

  /** No device has that id. */
  int InvalidDevice = 10;

  /** An argument is out of range. */
  int InvalidValue = 11;

  /** A pitch is out of range. */
  int InvalidPitchValue = 12;

  /** A symbol is wrong. */
  int InvalidSymbol = 13;

  /** A graphics buffer could not be mapped. */
  int MapBufferObjectFailed = 14;

  /** A graphics buffer could not be unmapped. */
  int UnmapBufferObjectFailed = 15;

  /** A host address is wrong. */
  int InvalidHostPointer = 16;

  /** A device address is wrong. */
  int InvalidDevicePointer = 17;

  /** A texture is wrong. */
  int InvalidTexture = 18;

  /** A texture is not bound. */
  int InvalidTextureBinding = 19;

  /** A channel descriptor is wrong. */
  int InvalidChannelDescriptor = 20;

  /** The direction of a copy is wrong. */
  int InvalidMemcpyDirection = 21;

  /** A texture cannot be filtered that way. */
  int InvalidFilterSetting = 26;

  /** A texture cannot be normalized that way. */
  int InvalidNormSetting = 27;

  /** CUDA is shutting down. */
  int CudartUnloading = 29;

  /** The driver gave no reason. */
  int Unknown = 30;

  /** A stream, event or other object cannot be used here. */
  int InvalidResourceHandle = 33;

  /** Queued work has not finished. */
  int NotReady = 34;

  /** The driver is too old. */
  int InsufficientDriver = 35;

  /** The setting cannot change once the device is in use. */
  int SetOnActiveProcess = 36;

  /** A surface is wrong. */
  int InvalidSurface = 37;

  /** There is no usable device. */
  int NoDevice = 38;

  /** Device memory has an error that ECC cannot correct. */
  int ECCUncorrectable = 39;

  /** A shared object lacks a symbol. */
  int SharedObjectSymbolNotFound = 40;

  /** A shared object did not initialize. */
  int SharedObjectInitFailed = 41;

  /** The device does not have that limit. */
  int UnsupportedLimit = 42;

  /** Two variables share a name. */
  int DuplicateVariableName = 43;

  /** Two textures share a name. */
  int DuplicateTextureName = 44;

  /** Two surfaces share a name. */
  int DuplicateSurfaceName = 45;

  /** All devices are busy or barred. */
  int DevicesUnavailable = 46;

  /** The bytes are not a usable module image. */
  int InvalidKernelImage = 47;

  /** The image has no code for this device. */
  int NoKernelImageForDevice = 48;

  /** The current context cannot be used. */
  int IncompatibleDriverContext = 49;

  /** Peer access is on already. */
  int PeerAccessAlreadyEnabled = 50;

  /** Peer access is not on. */
  int PeerAccessNotEnabled = 51;

  /** Another thread has exclusive use of the device. */
  int DeviceAlreadyInUse = 54;

  /** The profiler is off for this run. */
  int ProfilerDisabled = 55;

  /** An assertion failed in a kernel. */
  int Assert = 59;

  /** The device has all the peers that it can. */
  int TooManyPeers = 60;

  /** The host memory is registered already. */
  int HostMemoryAlreadyRegistered = 61;

  /** The host memory is not registered. */
  int HostMemoryNotRegistered = 62;

  /** A system call failed. */
  int OperatingSystem = 63;

  /** The devices cannot be peers. */
  int PeerAccessUnsupported = 64;

  /** Launches from the device nest too deeply. */
  int LaunchMaxDepthExceeded = 65;

  /** A kernel launched from the device uses a file-scoped texture. */
  int LaunchFileScopedTex = 66;

  /** A kernel launched from the device uses a file-scoped surface. */
  int LaunchFileScopedSurf = 67;

  /** A kernel synchronized at too great a depth. */
  int SyncDepthExceeded = 68;

  /** Too many launches from the device are waiting. */
  int LaunchPendingCountExceeded = 69;

  /** The call is not allowed here, as in a callback. */
  int NotPermitted = 70;

  /** The device or driver lacks the feature. */
  int NotSupported = 71;

  /** CUDA's runtime failed to start. */
  int StartupFailure = 127;
}
