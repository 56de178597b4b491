package com.ibm.cuda.contract;

import static com.ibm.cuda.support.CudaAssertions.assertEventuallyAfterGc;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import com.ibm.cuda.Cuda;
import com.ibm.cuda.CudaBuffer;
import com.ibm.cuda.CudaDevice;
import com.ibm.cuda.CudaException;
import com.ibm.cuda.support.DeviceTest;
import com.ibm.cuda.support.Emulator;
import com.ibm.cuda.support.OwnJvm;
import java.nio.ByteBuffer;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** A program that uses only device 1 makes no context, of hundreds of megabytes, on device 0. */
@Tag("emulator")
class UnusedDeviceTest extends DeviceTest {
  private static final int SIZE = 8 << 20;

  private final CudaDevice second = new CudaDevice(1);

  @Test
  @OwnJvm(emulator = true)
  void pinnedMemoryThatComesFirst() throws CudaException {
    ByteBuffer pinned = Cuda.allocatePinnedHostBuffer(SIZE);
    assertFalse(Emulator.hasContext(0));
    assertCopiesOnTheSecondDeviceAlone(pinned);
  }

  @Test
  @OwnJvm(emulator = true)
  void pinnedMemoryThatComesLaterOrIsDropped() throws Exception {
    Cuda.allocatePinnedHostBuffer(0);
    second.synchronize();
    assertCopiesOnTheSecondDeviceAlone(Cuda.allocatePinnedHostBuffer(SIZE));
    assertEventuallyAfterGc("the memory is freed", () -> Emulator.live("pinnedBytes") < SIZE);
    assertFalse(Emulator.hasContext(0));
  }

  @Test
  @OwnJvm(emulator = true)
  void stagedCopiesAndDescriptions() throws CudaException {
    assertFalse(Cuda.describe().isEmpty());
    assertFalse(device.getName().isEmpty());
    byte[] content = randomBytes(SIZE, 1);
    try (CudaBuffer buffer = new CudaBuffer(second, SIZE)) {
      buffer.copyFrom(content);
      buffer.copyFrom(content, 0, 4);
      assertArrayEquals(content, bytesOf(buffer));
    }
    assertFalse(Emulator.hasContext(0));
  }

  private void assertCopiesOnTheSecondDeviceAlone(ByteBuffer pinned) throws CudaException {
    byte[] content = randomBytes(SIZE, 1);
    try (CudaBuffer buffer = new CudaBuffer(second, SIZE)) {
      buffer.copyFromAsync(pinned.put(content).flip(), null);
      assertTrue(Emulator.live("pinnedBytes") >= SIZE, "the memory is pinned by now");
      buffer.copyToAsync(pinned.clear().position(4), null);
      second.synchronize();
      assertEquals(ByteBuffer.wrap(content, 0, SIZE - 4), pinned.position(4));
    }
    assertTrue(Emulator.hasContext(1));
    assertFalse(Emulator.hasContext(0));
  }
}
