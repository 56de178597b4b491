package com.ibm.cuda.contract;

import static com.ibm.cuda.contract.Fixtures.GIB;
import static com.ibm.cuda.contract.Fixtures.MIB;
import static com.ibm.cuda.contract.Fixtures.ONE_THREAD;
import static com.ibm.cuda.contract.Fixtures.assertAllGive;
import static com.ibm.cuda.contract.Fixtures.assertWaitsFor;
import static com.ibm.cuda.support.CudaAssertions.assertCode;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertNotEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import com.ibm.cuda.Cuda;
import com.ibm.cuda.CudaBuffer;
import com.ibm.cuda.CudaDevice;
import com.ibm.cuda.CudaDevice.CacheConfig;
import com.ibm.cuda.CudaDevice.Limit;
import com.ibm.cuda.CudaDevice.SharedMemConfig;
import com.ibm.cuda.CudaError;
import com.ibm.cuda.CudaEvent;
import com.ibm.cuda.CudaException;
import com.ibm.cuda.CudaLinker;
import com.ibm.cuda.CudaStream;
import com.ibm.cuda.support.DeviceTest;
import com.ibm.cuda.support.Hold;
import com.ibm.cuda.support.Kernels;
import com.ibm.cuda.support.NeedsGpu;
import com.ibm.cuda.support.OwnJvm;
import java.lang.reflect.Field;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** A device's identity, attributes, limits and configuration. */
class CudaDeviceTest extends DeviceTest {
  @Test
  void comparesByIdAndAcceptsAnyId() {
    assertEquals(new CudaDevice(-7), new CudaDevice(-7));
    assertNotEquals(new CudaDevice(0), new CudaDevice(1));
    assertNotEquals(new CudaDevice(0), new Object());
    assertEquals(-7, new CudaDevice(-7).hashCode());
    assertEquals(Integer.MAX_VALUE, new CudaDevice(Integer.MAX_VALUE).getDeviceId());
  }

  @Test
  void idOutOfRangeGivesInvalidDevice() throws CudaException {
    for (int id : new int[] {-1, Cuda.getDeviceCount(), Integer.MAX_VALUE, Integer.MIN_VALUE}) {
      CudaDevice absent = new CudaDevice(id);
      assertAllGive(
          CudaError.InvalidDevice,
          absent::getName,
          absent::getTotalMemory,
          absent::getCacheConfig,
          absent::getLeastStreamPriority,
          absent::synchronize,
          () -> absent.getAttribute(CudaDevice.ATTRIBUTE_WARP_SIZE),
          () -> absent.getLimit(Limit.STACK_SIZE),
          () -> absent.addCallback(() -> {}),
          () -> absent.canAccessPeer(device),
          () -> device.canAccessPeer(absent),
          () -> device.enablePeerAccess(absent),
          () -> device.disablePeerAccess(absent),
          () -> new CudaBuffer(absent, 0),
          () -> new CudaStream(absent),
          () -> new CudaEvent(absent),
          () -> event().record(absent),
          () -> new CudaLinker(absent),
          () -> Kernels.load(absent, "contract"));
    }
  }

  @Test
  void everyAttributeConstantCanBeRead() throws Exception {
    int read = 0;
    for (Field field : CudaDevice.class.getFields()) {
      if (field.getName().startsWith("ATTRIBUTE_")) {
        assertTrue(device.getAttribute(field.getInt(null)) >= 0, field.getName());
        read++;
      }
    }
    assertEquals(77, read);
  }

  @Test
  void attributesAreTheDriversNumbers() throws CudaException {
    assertEquals(32, device.getAttribute(CudaDevice.ATTRIBUTE_WARP_SIZE));
    assertEquals(1024, device.getAttribute(CudaDevice.ATTRIBUTE_MAX_THREADS_PER_BLOCK));
    assertEquals(64, device.getAttribute(CudaDevice.ATTRIBUTE_MAX_BLOCK_DIM_Z));
    assertEquals(65535, device.getAttribute(CudaDevice.ATTRIBUTE_MAX_GRID_DIM_Y));
    assertEquals(
        10 * device.getAttribute(CudaDevice.ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)
            + device.getAttribute(CudaDevice.ATTRIBUTE_COMPUTE_CAPABILITY_MINOR),
        device.getAttribute(CudaDevice.ATTRIBUTE_COMPUTE_CAPABILITY));
  }

  @ParameterizedTest
  @ValueSource(ints = {0, 15, 44, 79, 95, 100000, -2, Integer.MIN_VALUE})
  void otherAttributesAreRefused(int attribute) {
    assertCode(CudaError.InvalidValue, () -> device.getAttribute(attribute));
  }

  @Test
  void nameIsShortPlainText() throws CudaException {
    String name = device.getName();
    assertTrue(name.matches("\\p{Print}{1,255}"), name);
  }

  @Test
  void freeMemoryFallsWithAnAllocation() throws CudaException {
    long before = device.getFreeMemory();
    assertTrue(0 < before && before <= device.getTotalMemory());
    buffer(GIB);
    assertTrue(device.getFreeMemory() <= before - GIB / 2);
  }

  @Test
  void greatestPriorityIsTheSmallerNumber() throws CudaException {
    assertTrue(device.getGreatestStreamPriority() < device.getLeastStreamPriority());
  }

  @Test
  void everySharedMemorySettingIsAcceptedAndBanksStayFourBytes() throws CudaException {
    for (SharedMemConfig config : SharedMemConfig.values()) {
      device.setSharedMemConfig(config);
      assertEquals(SharedMemConfig.FOUR_BYTE_BANK_SIZE, device.getSharedMemConfig());
    }
  }

  @Test
  void synchronizeWaitsForEveryStream() throws Exception {
    assertWaitsFor(Hold.on(nonBlockingStream()), device::synchronize);
  }

  /** One JVM for all that needs a fresh device or changes it for good. */
  @Test
  @OwnJvm
  void cacheConfigAndLimitsOfAFreshDevice() throws CudaException {
    assertEquals(CacheConfig.PREFER_NONE, device.getCacheConfig());
    for (CacheConfig config : CacheConfig.values()) {
      device.setCacheConfig(config);
      assertEquals(config, device.getCacheConfig());
    }

    assertEquals(1024, device.getLimit(Limit.STACK_SIZE));
    assertEquals(2048, device.getLimit(Limit.DEV_RUNTIME_PENDING_LAUNCH_COUNT));
    assertLimitCanBeRaised(Limit.STACK_SIZE, 1536);
    assertLimitCanBeRaised(Limit.DEV_RUNTIME_PENDING_LAUNCH_COUNT, 4096);
    assertLimitCanBeRaised(Limit.PRINTF_FIFO_SIZE, 16 * MIB);
    assertLimitCanBeRaised(Limit.MALLOC_HEAP_SIZE, 64 * MIB);
    assertThrows(CudaException.class, () -> device.setLimit(Limit.STACK_SIZE, -1));
    if (device.getAttribute(CudaDevice.ATTRIBUTE_COMPUTE_CAPABILITY) >= 90) {
      assertCode(CudaError.UnsupportedLimit, () -> device.getLimit(Limit.DEV_RUNTIME_SYNC_DEPTH));
      assertCode(
          CudaError.UnsupportedLimit, () -> device.setLimit(Limit.DEV_RUNTIME_SYNC_DEPTH, 2));
    }
  }

  private void assertLimitCanBeRaised(Limit limit, long value) throws CudaException {
    assertTrue(device.getLimit(limit) < value, limit.name());
    device.setLimit(limit, value);
    long rounded = device.getLimit(limit);
    assertTrue(value <= rounded && rounded < 2 * value, limit + " is " + rounded);
  }

  @Test
  @NeedsGpu
  void heapSizeIsFixedOnceAKernelHasUsedTheHeap() throws CudaException {
    Kernels.shared("device_heap", "useHeap").launch(ONE_THREAD, buffer(Long.BYTES));
    device.synchronize();
    assertCode(CudaError.InvalidValue, () -> device.setLimit(Limit.MALLOC_HEAP_SIZE, 64 * MIB));
  }

  @Test
  void deviceIsNotItsOwnPeer() throws CudaException {
    assertFalse(device.canAccessPeer(device));
    assertCode(CudaError.PeerAccessUnsupported, () -> device.enablePeerAccess(device));
    assertCode(CudaError.PeerAccessNotEnabled, () -> device.disablePeerAccess(device));
  }
}
