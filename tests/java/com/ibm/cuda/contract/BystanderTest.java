package com.ibm.cuda.contract;

import static com.ibm.cuda.contract.Fixtures.KIB;
import static com.ibm.cuda.contract.Fixtures.MIB;
import static com.ibm.cuda.support.CudaAssertions.assertEventually;
import static com.ibm.cuda.support.CudaAssertions.assertEventuallyAfterGc;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import com.ibm.cuda.Cuda;
import com.ibm.cuda.CudaBuffer;
import com.ibm.cuda.CudaException;
import com.ibm.cuda.CudaGraph;
import com.ibm.cuda.CudaStream;
import com.ibm.cuda.support.Backend;
import com.ibm.cuda.support.DeviceTest;
import com.ibm.cuda.support.Emulator;
import com.ibm.cuda.support.OtherLibrary;
import com.ibm.cuda.support.OwnJvm;
import com.ibm.cuda.support.PersistentKernel;
import java.nio.ByteBuffer;
import java.util.concurrent.Callable;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Memory goes back without waiting for the device, and without holding up anybody else. */
@Tag("overlap")
class BystanderTest extends DeviceTest {
  /** Longer than staging memory and cached blocks stay unused. */
  private static final int IDLE_MILLIS = 4500;

  @Test
  @OwnJvm
  void collectedAndReleasedPinnedBuffers() throws Exception {
    CudaStream stream = nonBlockingStream();
    CudaBuffer target = buffer(MIB);
    try (PersistentKernel kernel = new PersistentKernel()) {
      // Too large for the pool to keep.
      ByteBuffer pinned = Cuda.allocatePinnedHostBuffer(300 * MIB);
      target.copyFromAsync(pinned.limit(MIB), stream);
      stream.synchronize();
      Cuda.releasePinnedHostBuffer(pinned);
      pinned = Cuda.allocatePinnedHostBuffer(300 * MIB);
      target.copyFromAsync(pinned.limit(MIB), stream);
      stream.synchronize();
      pinned = null;
      System.gc();
      awaitRelease(500, () -> Emulator.live("pinnedBytes") < 300 * MIB);
      kernel.assertRunning();
    }
  }

  @Test
  void measuringFreeMemory() throws CudaException {
    CudaBuffer cached = buffer(64 * MIB);
    buffer(64 * MIB).close();
    try (PersistentKernel kernel = new PersistentKernel()) {
      assertTrue(device.getFreeMemory() <= device.getTotalMemory() - cached.getLength());
      kernel.assertRunning();
    }
  }

  @Test
  @Tag("emulator")
  @OwnJvm(settings = "POOLS=0")
  void measuringFreeMemoryWithoutPools() throws CudaException {
    long free = device.getFreeMemory();
    buffer(64 * MIB).close();
    try (PersistentKernel kernel = new PersistentKernel()) {
      assertTrue(Math.abs(free - device.getFreeMemory()) <= 4 * KIB);
      kernel.assertRunning();
    }
  }

  @Test
  void closingAGraphThatUploads() throws CudaException {
    CudaStream stream = nonBlockingStream();
    byte[] content = randomBytes(3 * MIB, 1);
    CudaBuffer target = own(stream.allocate(content.length));
    CudaGraph graph = stream.record(() -> target.copyFrom(content));
    try (PersistentKernel kernel = new PersistentKernel()) {
      graph.launch(stream);
      graph.close();
      assertArrayEquals(content, bytesOf(target));
      kernel.assertRunning();
    }
  }

  @Test
  @Tag("slow")
  @OwnJvm
  void idleMemoryGoesBackUnderAKernel() throws Exception {
    leaveIdleMemory();
    try (PersistentKernel kernel = new PersistentKernel()) {
      awaitRelease(IDLE_MILLIS, () -> heldBytes() < MIB);
      kernel.assertRunning();
    }
  }

  @Test
  @Tag("slow")
  @OwnJvm(options = OtherLibrary.JVM_OPTION)
  void idleMemoryGoesBackDuringAnotherLibrarysCapture() throws Exception {
    OtherLibrary other = OtherLibrary.load();
    long free = other.freeMemory();
    leaveIdleMemory();
    assertTrue(other.freeMemory() < free - 128 * MIB);
    other.beginCapture();
    System.gc();
    awaitRelease(IDLE_MILLIS, () -> heldBytes() == 0);
    assertTrue(other.endCapture(), "the capture is still valid");
    assertEventually("the device has its memory", () -> other.freeMemory() > free - 32 * MIB);
  }

  @Test
  @Tag("slow")
  @Tag("emulator")
  @OwnJvm(settings = {"POOLS=0", "HOST_PAGES=0"})
  void memoryWhoseReleaseWouldStallIsKept() throws Exception {
    leaveIdleMemory();
    try (PersistentKernel kernel = new PersistentKernel()) {
      System.gc();
      Thread.sleep(IDLE_MILLIS);
      kernel.assertRunning();
    }
    assertEquals(0, Emulator.calls("cuMemHostUnregister"));
  }

  /** Leaves a cached block, a stream pool's reserve, staging memory and pooled pinned memory. */
  private void leaveIdleMemory() throws CudaException {
    try (CudaStream stream = new CudaStream(device);
        CudaBuffer plain = new CudaBuffer(device, 96 * MIB);
        CudaBuffer ordered = stream.allocate(96 * MIB)) {
      plain.copyTo(new byte[KIB]);
      plain.copyTo(new byte[20 * MIB]);
      ordered.copyFromAsync(Cuda.allocatePinnedHostBuffer(4 * MIB), stream);
    }
  }

  private static long heldBytes() {
    return Emulator.live("deviceBytes") + Emulator.live("pinnedBytes");
  }

  /** Only the emulator shows what is held. On a GPU this allows the time for a release. */
  private static void awaitRelease(int millis, Callable<Boolean> onEmulator) throws Exception {
    if (Backend.isEmulator()) {
      assertEventuallyAfterGc("the memory has gone back", onEmulator);
    } else {
      System.gc();
      Thread.sleep(millis);
    }
  }
}
