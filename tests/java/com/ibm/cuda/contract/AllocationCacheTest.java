package com.ibm.cuda.contract;

import static com.ibm.cuda.contract.Fixtures.GIB;
import static com.ibm.cuda.contract.Fixtures.KIB;
import static com.ibm.cuda.contract.Fixtures.MIB;
import static com.ibm.cuda.contract.Fixtures.firstInt;
import static com.ibm.cuda.contract.Fixtures.oneThreadOn;
import static com.ibm.cuda.support.CudaAssertions.assertCode;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import com.ibm.cuda.CudaBuffer;
import com.ibm.cuda.CudaDevice;
import com.ibm.cuda.CudaError;
import com.ibm.cuda.CudaException;
import com.ibm.cuda.CudaKernel;
import com.ibm.cuda.CudaStream;
import com.ibm.cuda.support.DeviceTest;
import com.ibm.cuda.support.Emulator;
import com.ibm.cuda.support.Hold;
import com.ibm.cuda.support.OwnJvm;
import com.ibm.cuda.support.Spin;
import java.time.Duration;
import java.util.SplittableRandom;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Freed blocks are reused, within bounds, and no program can tell. */
class AllocationCacheTest extends DeviceTest {
  @Test
  void reusedBlockIsNotTouchedByItsLastOwnersKernel() throws CudaException {
    CudaKernel store = Fixtures.warmStore();
    Spin spin = new Spin();
    CudaStream stream = nonBlockingStream();
    CudaBuffer first = buffer(4 * KIB);
    spin.launch(stream, Duration.ofMillis(30));
    store.launch(oneThreadOn(stream), first, 1);
    first.close();
    CudaBuffer second = bufferOf(new byte[4 * KIB]);
    device.synchronize();
    assertEquals(0, firstInt(second));
  }

  @Test
  @Tag("overlap")
  void newBufferIsUsableOnAnyStreamAtOnce() throws CudaException {
    CudaKernel store = Fixtures.warmStore();
    CudaStream stream = nonBlockingStream();
    buffer(4 * KIB).close();
    CudaBuffer reused;
    try (Hold hold = Hold.on(device)) {
      reused = buffer(4 * KIB);
      store.launch(oneThreadOn(stream), reused, 9);
      stream.synchronize();
      hold.release();
    }
    assertEquals(9, firstInt(reused));
  }

  @Test
  void liveBuffersNeverOverlap() throws CudaException {
    SplittableRandom random = new SplittableRandom(1);
    CudaBuffer[] live = new CudaBuffer[16];
    long[] seeds = new long[live.length];
    for (int step = 0; step < 300; step++) {
      int slot = random.nextInt(live.length);
      if (live[slot] != null) {
        assertArrayEquals(
            randomBytes((int) live[slot].getLength(), seeds[slot]), bytesOf(live[slot]));
        live[slot].close();
      }
      seeds[slot] = step;
      live[slot] = bufferOf(randomBytes((1 << random.nextInt(19)) + random.nextInt(-1, 2), step));
    }
  }

  @Test
  @Tag("emulator")
  @OwnJvm(emulator = true)
  void cacheIsUsedBoundedBypassedAndEmptied() throws CudaException {
    long free = device.getFreeMemory();
    for (long size : new long[] {4 * KIB, MIB + 1, 64 * MIB}) {
      buffer(size).close();
      long allocations = Emulator.calls("cuMemAllocFromPoolAsync");
      for (int i = 0; i < 20; i++) {
        buffer(size).close();
      }
      assertEquals(
          allocations,
          Emulator.calls("cuMemAllocFromPoolAsync"),
          "allocations of " + size + " bytes");
    }

    buffer(2 * GIB).close();
    assertTrue(Emulator.live("deviceBytes") <= GIB, "a very large block bypasses the cache");

    for (int i = 0; i < 256; i++) {
      buffer(16 * MIB);
    }
    closeOwned();
    assertTrue(Emulator.live("deviceBytes") <= GIB, Emulator.live("deviceBytes") + " bytes cached");

    assertEquals(free, device.getFreeMemory());
    assertEquals(0, Emulator.live("deviceBytes"));
  }

  @Test
  @Tag("emulator")
  @OwnJvm(emulator = true)
  void theBlocksFromBeforeAResetAreFreedOnce() throws CudaException {
    long free = device.getFreeMemory();
    CudaBuffer open = buffer(200 * MIB);
    buffer(MIB).close();
    Emulator.resetDevice(0);
    assertEquals(free, device.getFreeMemory());
    CudaBuffer later = bufferOf(new byte[] {7, 0, 0, 0});
    open.close();
    assertEquals(7, firstInt(later));
    assertEquals(1, Emulator.live("poolAllocations"));
  }

  @Test
  @Tag("emulator")
  @OwnJvm(emulator = true)
  void givingOutAnAddressOpensThePoolToTheDevicesInUse() throws CudaException {
    buffer(4).getAddress();
    assertEquals(0, Emulator.calls("cuMemPoolSetAccess"));
    new CudaDevice(1).synchronize();
    buffer(4).getAddress();
    assertEquals(1, Emulator.calls("cuMemPoolSetAccess"));
  }

  @Test
  @Tag("emulator")
  @OwnJvm(settings = "MEMORY=" + 256 * MIB)
  void whatFitsWithoutACacheStillFits() throws CudaException {
    for (long size :
        new long[] {MIB, 4 * MIB, 256 * MIB, 34 * MIB, 18 * MIB, 50 * MIB, 66 * MIB, 10 * MIB}) {
      for (long used = size; used <= 256 * MIB; used += size) {
        assertEquals(size, buffer(size).getLength());
      }
      assertCode(CudaError.MemoryAllocation, () -> buffer(size));
      closeOwned();
    }
  }
}
