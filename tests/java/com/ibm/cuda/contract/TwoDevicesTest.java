package com.ibm.cuda.contract;

import static com.ibm.cuda.contract.Fixtures.ONE_THREAD;
import static com.ibm.cuda.contract.Fixtures.assertWaitsFor;
import static com.ibm.cuda.contract.Fixtures.firstInt;
import static com.ibm.cuda.contract.Fixtures.oneThreadOn;
import static com.ibm.cuda.support.CudaAssertions.assertCode;
import static com.ibm.cuda.support.CudaAssertions.assertMentions;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertThrowsExactly;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import com.ibm.cuda.CudaBuffer;
import com.ibm.cuda.CudaDevice;
import com.ibm.cuda.CudaError;
import com.ibm.cuda.CudaEvent;
import com.ibm.cuda.CudaException;
import com.ibm.cuda.CudaFunction;
import com.ibm.cuda.CudaKernel;
import com.ibm.cuda.CudaModule;
import com.ibm.cuda.CudaStream;
import com.ibm.cuda.support.DeviceTest;
import com.ibm.cuda.support.Hold;
import com.ibm.cuda.support.Kernels;
import com.ibm.cuda.support.NeedsTwoDevices;
import com.ibm.cuda.support.Spin;
import java.time.Duration;
import java.util.Arrays;
import org.junit.jupiter.api.Test;

/** Peer access, and objects of one device used with another. */
@NeedsTwoDevices
class TwoDevicesTest extends DeviceTest {
  private final CudaDevice other = new CudaDevice(1);

  @Test
  void peerAccessHasOneDirectionAndCannotBeRepeated() throws CudaException {
    assumeTrue(device.canAccessPeer(other));
    assertCode(CudaError.PeerAccessNotEnabled, () -> device.disablePeerAccess(other));
    device.enablePeerAccess(other);
    try {
      assertCode(CudaError.PeerAccessAlreadyEnabled, () -> device.enablePeerAccess(other));
      assertCode(CudaError.PeerAccessNotEnabled, () -> other.disablePeerAccess(device));
    } finally {
      device.disablePeerAccess(other);
    }
    assertCode(CudaError.PeerAccessNotEnabled, () -> device.disablePeerAccess(other));
  }

  @Test
  void aKernelTakesAnotherDevicesBufferOnlyAsAPeer() throws CudaException {
    assumeTrue(other.canAccessPeer(device));
    CudaKernel copy = new CudaKernel(own(Kernels.load(other, "contract")), "copyInt");
    CudaBuffer out = own(new CudaBuffer(other, 4));
    CudaBuffer source = bufferOf(new byte[] {42, 0, 0, 0});
    for (int round = 0; round < 2; round++) {
      assertMentions(
          assertThrows(IllegalArgumentException.class, () -> copy.launch(ONE_THREAD, out, source)),
          "argument 2",
          "enablePeerAccess");
      other.enablePeerAccess(device);
      copy.launch(ONE_THREAD, out, source);
      assertEquals(42, firstInt(out));
      other.disablePeerAccess(device);
    }
  }

  @Test
  void closeWaitsForAPeerThatUsesTheBuffer() throws Exception {
    assumeTrue(other.canAccessPeer(device));
    CudaKernel copy = new CudaKernel(own(Kernels.load(other, "contract")), "copyInt");
    CudaBuffer out = own(new CudaBuffer(other, 4));
    CudaStream stream = own(new CudaStream(other, CudaStream.FLAG_NON_BLOCKING, 0));
    CudaBuffer source = bufferOf(new byte[] {42, 0, 0, 0});
    other.enablePeerAccess(device);
    own(() -> other.disablePeerAccess(device));
    copy.launch(ONE_THREAD, out, out);
    other.synchronize();
    try (Hold hold = Hold.on(stream)) {
      copy.launch(oneThreadOn(stream), out, source);
      assertWaitsFor(hold, source::close);
    }
    assertEquals(42, firstInt(out));
  }

  @Test
  void copyBetweenDevicesNeedsNoPeerAccess() throws CudaException {
    byte[] content = randomBytes(1001, 1);
    CudaBuffer target = own(new CudaBuffer(other, 1000)).atOffset(7);
    target.copyFrom(bufferOf(content), 8, 1001);
    assertArrayEquals(Arrays.copyOfRange(content, 8, 1001), bytesOf(target));
  }

  @Test
  void copyBetweenDevicesIsOrderedAgainstBothDefaultStreams() throws CudaException {
    CudaBuffer source = bufferOf(new byte[4]);
    CudaBuffer target = own(new CudaBuffer(other, 4));
    Spin spin = new Spin();
    spin.launch(null, Duration.ofMillis(30));
    source.fillInt(1, 1);
    target.fillInt(2, 1);
    target.copyFrom(source, 0, 4);
    source.fillInt(3, 1);
    assertEquals(3, firstInt(source));
    assertEquals(1, firstInt(target));
  }

  @Test
  void closingTheSourceDoesNotSpoilAQueuedCopy() throws Exception {
    CudaBuffer source = bufferOf(new byte[] {9, 0, 0, 0});
    CudaBuffer target = own(new CudaBuffer(other, 4));
    target.copyFrom(source, 0, 4);
    source.close();
    bufferOf(new byte[4]);
    assertEquals(9, firstInt(target));
  }

  @Test
  void eventCannotBeRecordedOnAnotherDevice() throws CudaException {
    CudaStream stream = own(new CudaStream(other));
    assertCode(CudaError.InvalidResourceHandle, () -> event().record(stream));
  }

  @Test
  void streamCanWaitForAnEventOfAnotherDevice() throws Exception {
    CudaStream stream = own(new CudaStream(other));
    CudaEvent event = event();
    try (Hold hold = Hold.on(device)) {
      event.record(device);
      stream.waitFor(event);
      assertWaitsFor(hold, stream::synchronize);
    }
  }

  @Test
  void kernelNeedsModuleAndFunctionOfOneDevice() throws CudaException {
    CudaModule here = own(Kernels.load(device, "contract"));
    CudaFunction there = own(Kernels.load(other, "contract")).getFunction("store");
    assertThrowsExactly(IllegalArgumentException.class, () -> new CudaKernel(here, there));
  }

  @Test
  void oneThreadCanAlternateBetweenDevices() throws CudaException {
    CudaKernel there = new CudaKernel(own(Kernels.load(other, "contract")), "store");
    for (int i = 1; i < 4; i++) {
      assertEquals(i, Fixtures.run(other, there, i));
      assertEquals(-i, Fixtures.run(device, Fixtures.kernel("store"), -i));
    }
  }
}
