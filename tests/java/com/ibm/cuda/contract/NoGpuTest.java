package com.ibm.cuda.contract;

import static com.ibm.cuda.contract.Fixtures.assertAllGive;
import static com.ibm.cuda.contract.Fixtures.assertStores;
import static com.ibm.cuda.support.CudaAssertions.assertCode;
import static com.ibm.cuda.support.CudaAssertions.assertMentions;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrowsExactly;
import static org.junit.jupiter.api.Assertions.assertTrue;

import com.ibm.cuda.Cuda;
import com.ibm.cuda.CudaBuffer;
import com.ibm.cuda.CudaDevice;
import com.ibm.cuda.CudaError;
import com.ibm.cuda.CudaEvent;
import com.ibm.cuda.CudaException;
import com.ibm.cuda.CudaLinker;
import com.ibm.cuda.CudaModule;
import com.ibm.cuda.CudaStream;
import com.ibm.cuda.support.Backend;
import com.ibm.cuda.support.DeviceTest;
import com.ibm.cuda.support.Emulator;
import com.ibm.cuda.support.Jvm;
import com.ibm.cuda.support.Kernels;
import com.ibm.cuda.support.OwnJvm;
import java.lang.reflect.Modifier;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Without a usable GPU the count is 0 and every operation says why. */
@Tag("emulator")
class NoGpuTest extends DeviceTest {
  private static final int UNKNOWN_ERROR = 999;

  @Test
  void missingDriverLibrary(@TempDir Path folder) throws Exception {
    runWithDriver(folder.resolve("absent-libcuda.so.1"));
  }

  @Test
  void driverThatIsNotALibrary(@TempDir Path folder) throws Exception {
    runWithDriver(Files.writeString(folder.resolve("text-libcuda.so.1"), "not a library"));
  }

  private static void runWithDriver(Path file) throws Exception {
    assertMentions(
        Jvm.method(NoGpuTest.class, "assertDriverIsUnusable")
            .property(Backend.DRIVER_PROPERTY, file)
            .succeeds(),
        file);
  }

  void assertDriverIsUnusable() throws CudaException {
    assertNoGpu(System.getProperty(Backend.DRIVER_PROPERTY));
    System.out.println(Cuda.describe());
  }

  @Test
  void runningTheJarGivesTheReason(@TempDir Path folder) throws Exception {
    Path absent = folder.resolve("absent-libcuda.so.1");
    assertMentions(
        Jvm.launching("-jar", Backend.jarFile().toString())
            .property(Backend.DRIVER_PROPERTY, absent)
            .run()
            .output,
        absent);
  }

  @Test
  @OwnJvm(settings = "DRIVER_VERSION=12020")
  void driverOlderThanTheMinimum() throws CudaException {
    assertNoGpu("12.2", "12.4");
  }

  @Test
  @OwnJvm(settings = "DEVICES=0")
  void noVisibleDevice() throws CudaException {
    assertNoGpu("device");
  }

  @Test
  @OwnJvm(emulator = true)
  void driverIsProbedOnceByTheFirstCallThatNeedsIt() throws Exception {
    Emulator.failCall("cuInit", 0, UNKNOWN_ERROR);
    for (Class<?> type : Reflect.libraryClasses()) {
      if (Modifier.isPublic(type.getModifiers())) {
        Class.forName(type.getName());
      }
    }
    assertEquals(7, new CudaDevice(7).getDeviceId());
    assertEquals(0, Emulator.calls(null));
    assertNoGpu("CUDA_ERROR_UNKNOWN");
    assertEquals(1, Emulator.calls("cuInit"));
  }

  @Test
  @OwnJvm(settings = "DRIVER_VERSION=12040")
  void oldestDriverIsEnoughWithNoRuntimeLibrary() throws Exception {
    assertEquals(2, Cuda.getDeviceCount());
    assertEquals(12040, Cuda.getRuntimeVersion());
    assertStores(new CudaModule(device, Fixtures.image("store.ptx")));
    assertFalse(Files.readString(Path.of("/proc/self/maps"), ISO_8859_1).contains("libcudart"));
  }

  @Test
  @OwnJvm(emulator = true)
  void secondDeviceThatCannotBeUsedDoesNotHideTheFirst() throws CudaException {
    Emulator.failCall("cuDevicePrimaryCtxRetain", 1, UNKNOWN_ERROR);
    assertTrue(Cuda.getDeviceCount() >= 1);
    assertStores(new CudaModule(device, Fixtures.image("store.ptx")));
  }

  private void assertNoGpu(Object... reason) throws CudaException {
    assertEquals(0, Cuda.getDeviceCount());
    assertEquals(0, CudaDevice.getCount());
    assertMentions(assertCode(CudaError.NoDevice, () -> new CudaBuffer(device, 1)), reason);
    assertMentions(Cuda.describe(), reason);
    assertAllGive(
        CudaError.NoDevice,
        Cuda::getDriverVersion,
        Cuda::getRuntimeVersion,
        () -> Cuda.allocatePinnedHostBuffer(1),
        device::getName,
        device::getFreeMemory,
        device::synchronize,
        new CudaDevice(-1)::synchronize,
        () -> device.getAttribute(CudaDevice.ATTRIBUTE_WARP_SIZE),
        () -> device.canAccessPeer(device),
        () -> device.addCallback(() -> {}),
        () -> new CudaStream(device),
        () -> new CudaEvent(device),
        () -> new CudaLinker(device),
        () -> Kernels.load(device, "contract"));
    assertThrowsExactly(IllegalArgumentException.class, () -> Cuda.allocatePinnedHostBuffer(-1));
    assertCode(CudaError.InvalidValue, () -> device.getAttribute(15));
    ErrorCodeTest.assertTextsThatNeedNoDriver();
  }
}
