package com.ibm.cuda.support;

import com.ibm.cuda.Cuda;
import com.ibm.cuda.CudaException;
import java.util.Locale;
import org.junit.platform.launcher.LauncherSession;
import org.junit.platform.launcher.LauncherSessionListener;

/** Prints which backend the suite uses, and fails the whole run when there is none. */
public final class BackendListener implements LauncherSessionListener {
  @Override
  public void launcherSessionOpened(LauncherSession session) {
    try {
      System.out.println(announcement());
    } catch (CudaException e) {
      throw new IllegalStateException("The suite cannot use device 0.\n" + Cuda.describe(), e);
    }
  }

  private static String announcement() throws CudaException {
    if (Cuda.getDeviceCount() == 0) {
      throw new IllegalStateException(
          "The suite has neither a GPU nor the emulator.\n" + Cuda.describe());
    }
    if (Backend.isEmulator() && System.getProperty(Backend.DRIVER_PROPERTY) == null) {
      throw new IllegalStateException(
          "The emulator was loaded although " + Backend.DRIVER_PROPERTY + " does not ask for it.");
    }
    return String.format(
        Locale.ROOT,
        "Backend: %s (%s, %d device(s), driver API %d, Java %s)",
        Backend.isEmulator() ? "EMULATOR" : "GPU",
        Backend.device().getName(),
        Cuda.getDeviceCount(),
        Cuda.getDriverVersion(),
        Runtime.version());
  }
}
