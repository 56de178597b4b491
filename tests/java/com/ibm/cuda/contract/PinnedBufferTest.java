package com.ibm.cuda.contract;

import static com.ibm.cuda.contract.Fixtures.MIB;
import static com.ibm.cuda.contract.Fixtures.assertRefused;
import static com.ibm.cuda.support.CudaAssertions.assertCode;
import static com.ibm.cuda.support.CudaAssertions.assertEventuallyAfterGc;
import static com.ibm.cuda.support.CudaAssertions.assertMentions;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import com.ibm.cuda.Cuda;
import com.ibm.cuda.CudaBuffer;
import com.ibm.cuda.CudaError;
import com.ibm.cuda.CudaException;
import com.ibm.cuda.support.DeviceTest;
import com.ibm.cuda.support.Emulator;
import com.ibm.cuda.support.OwnJvm;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.IntBuffer;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** {@code Cuda.allocatePinnedHostBuffer} and the release of what it returns. */
class PinnedBufferTest extends DeviceTest {
  @ParameterizedTest
  @ValueSource(ints = {0, 1, 4097})
  void isDirectLittleEndianAndWhole(int size) throws CudaException {
    ByteBuffer pinned = Cuda.allocatePinnedHostBuffer(size);
    assertTrue(pinned.isDirect());
    assertFalse(pinned.isReadOnly());
    assertEquals(ByteOrder.LITTLE_ENDIAN, pinned.order());
    assertEquals(
        List.of(0, size, size), List.of(pinned.position(), pinned.limit(), pinned.capacity()));
    buffer(size).copyFrom(pinned);
  }

  @ParameterizedTest
  @ValueSource(longs = {-1, Long.MIN_VALUE})
  void sizeMustNotBeNegative(long size) {
    assertRefused(IllegalArgumentException.class, () -> Cuda.allocatePinnedHostBuffer(size), size);
  }

  @ParameterizedTest
  @ValueSource(longs = {Integer.MAX_VALUE + 1L, Long.MAX_VALUE})
  void sizeMustFitAnInt(long size) {
    assertMentions(
        assertThrows(IllegalArgumentException.class, () -> Cuda.allocatePinnedHostBuffer(size)),
        size,
        Integer.MAX_VALUE,
        "ferrocuda-foreign");
  }

  @Test
  @Tag("emulator")
  @OwnJvm(settings = {"DEVICES=1", "HOST_PAGES=0"})
  void registeredMemoryIsPinnedAgainAfterAReset() throws CudaException {
    ByteBuffer pinned = Cuda.allocatePinnedHostBuffer(4).putInt(0, 7);
    Emulator.resetDevice(0);
    CudaBuffer target = buffer(4);
    target.copyFromAsync(pinned, null);
    assertEquals(2, Emulator.calls("cuMemHostRegister_v2"));
    assertEquals(7, Fixtures.firstInt(target));
  }

  @Test
  @Tag("emulator")
  @OwnJvm(settings = "DEVICES=1")
  void memoryLivesAsLongAsAnyView() throws Exception {
    IntBuffer view = Cuda.allocatePinnedHostBuffer(MIB).position(8).slice().asIntBuffer();
    for (int i = 0; i < 5; i++) {
      System.gc();
      Thread.sleep(20);
    }
    assertTrue(Emulator.live("pinnedBytes") >= MIB);
    assertEquals(5, view.put(0, 5).get(0));
    view = null;
    assertEventuallyAfterGc("the memory is freed", () -> Emulator.live("pinnedBytes") == 0);
  }

  @Test
  @Tag("emulator")
  @OwnJvm(
      settings = {"DEVICES=1", "HOST_PAGES=0", "PINNED_LIMIT=" + 64 * MIB},
      options = "-Xms256m")
  void droppedBuffersOfRegisteredMemoryAreReclaimedToo() throws CudaException {
    droppedBuffersAreReclaimedBeforeFailing();
    assertTrue(Emulator.calls("cuMemHostUnregister") > 0);
  }

  @Test
  @Tag("emulator")
  @OwnJvm(
      settings = {"DEVICES=1", "PINNED_LIMIT=" + 64 * MIB},
      options = "-Xms256m")
  void droppedBuffersAreReclaimedBeforeFailing() throws CudaException {
    for (int i = 0; i < 60; i++) {
      assertEquals(16 * MIB, Cuda.allocatePinnedHostBuffer(16 * MIB).capacity());
    }
    ByteBuffer kept = Cuda.allocatePinnedHostBuffer(48 * MIB);
    assertCode(CudaError.MemoryAllocation, () -> Cuda.allocatePinnedHostBuffer(48 * MIB));
    assertEquals(1, kept.put(0, (byte) 1).get(0));
  }
}
