package com.ibm.cuda.support;

import com.ibm.cuda.Cuda;
import com.ibm.cuda.CudaDevice;
import com.ibm.cuda.CudaException;
import java.nio.file.Path;
import java.util.Objects;

/** What the suite runs on: a real GPU or the emulator. */
public final class Backend {
  /** The property that names the driver library to open. */
  public static final String DRIVER_PROPERTY = "ferrocuda.driver";

  private static final String EMULATOR_NAME = "ferrocuda emulator";

  private Backend() {}

  /** Returns the device that tests use unless they need a second one. */
  public static CudaDevice device() {
    return new CudaDevice(0);
  }

  /** Returns whether the library drives the emulator. */
  public static boolean isEmulator() throws CudaException {
    return Cuda.getDeviceCount() > 0 && device().getName().startsWith(EMULATOR_NAME);
  }

  /** Returns whether the library drives a real GPU. */
  public static boolean isGpu() throws CudaException {
    return Cuda.getDeviceCount() > 0 && !isEmulator();
  }

  /** Returns whether there is a second device. */
  public static boolean hasTwoDevices() throws CudaException {
    return Cuda.getDeviceCount() >= 2;
  }

  /** Returns the emulator's library file, which exists whichever backend is in use. */
  public static Path emulatorFile() {
    return requiredPath("ferrocuda.test.emulator");
  }

  /** Returns the jar under test. */
  public static Path jarFile() {
    return requiredPath("ferrocuda.test.jar");
  }

  /** Returns the jar of sources that is published with it, for tests tagged {@code checkout}. */
  public static Path sourcesJarFile() {
    return requiredPath("ferrocuda.test.sourcesJar");
  }

  /** Returns the root of the source tree, for tests tagged {@code checkout}. */
  public static Path checkout() {
    return requiredPath("ferrocuda.test.root");
  }

  private static Path requiredPath(String property) {
    return Path.of(Objects.requireNonNull(System.getProperty(property), property + " is not set"))
        .toAbsolutePath();
  }
}
