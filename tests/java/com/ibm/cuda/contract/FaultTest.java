package com.ibm.cuda.contract;

import static com.ibm.cuda.contract.Fixtures.KIB;
import static com.ibm.cuda.contract.Fixtures.MIB;
import static com.ibm.cuda.contract.Fixtures.ONE_THREAD;
import static com.ibm.cuda.contract.Fixtures.firstInt;
import static com.ibm.cuda.contract.Fixtures.oneThreadOn;
import static com.ibm.cuda.support.CudaAssertions.assertClosed;
import static com.ibm.cuda.support.CudaAssertions.assertCode;
import static com.ibm.cuda.support.CudaAssertions.assertEventually;
import static com.ibm.cuda.support.CudaAssertions.assertMentions;
import static org.junit.jupiter.api.Assertions.assertAll;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import com.ibm.cuda.CudaBuffer;
import com.ibm.cuda.CudaDevice;
import com.ibm.cuda.CudaError;
import com.ibm.cuda.CudaEvent;
import com.ibm.cuda.CudaException;
import com.ibm.cuda.CudaKernel;
import com.ibm.cuda.CudaModule;
import com.ibm.cuda.CudaStream;
import com.ibm.cuda.support.DeviceTest;
import com.ibm.cuda.support.Hold;
import com.ibm.cuda.support.Kernels;
import com.ibm.cuda.support.OwnJvm;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.function.Executable;

/** Faults in kernels. Each kills its context, so each has a JVM of its own. */
@Tag("fault")
class FaultTest extends DeviceTest {
  private static final int ILLEGAL_ADDRESS = 700;
  private static final int MISALIGNED_ADDRESS = 716;

  @Test
  @OwnJvm
  void illegalAccessIsFatalWithOneCodeFromEveryLaterCall() throws CudaException {
    CudaModule module = Kernels.load(device, "contract");
    CudaKernel store = new CudaKernel(module, "store");
    CudaBuffer buffer = bufferOf(new byte[8 * MIB]);
    CudaStream stream = stream();
    CudaEvent event = event();
    AtomicInteger callbacks = new AtomicInteger();
    store.launch(ONE_THREAD, buffer, 1);
    try (Hold hold = Hold.on(stream)) {
      store.launch(oneThreadOn(stream), null, 1);
      stream.addCallback(callbacks::incrementAndGet);
      event.record(stream);
      hold.release();
    }
    assertTrue(assertCode(ILLEGAL_ADDRESS, stream::synchronize).isFatal());

    ByteBuffer target = ByteBuffer.allocate(8 * MIB);
    for (Executable later :
        List.<Executable>of(
            device::synchronize,
            event::synchronize,
            () -> buffer.fillInt(0, 1),
            () -> store.launch(ONE_THREAD, buffer, 1),
            () -> firstInt(buffer),
            () -> buffer.copyFrom(target.asReadOnlyBuffer()),
            () -> buffer.copyTo(target),
            () -> new CudaBuffer(device, 64 * MIB),
            buffer::close,
            module::unload)) {
      CudaException thrown = assertCode(ILLEGAL_ADDRESS, later);
      assertTrue(thrown.isFatal());
      assertMentions(thrown, "CUDA_ERROR_ILLEGAL_ADDRESS", "first");
    }
    assertEquals(0, target.position());
    assertEquals(ILLEGAL_ADDRESS, stream.query());
    assertEquals(ILLEGAL_ADDRESS, event.query());
    buffer.close();
    module.unload();
    assertClosed(() -> firstInt(buffer), () -> module.getFunction("store"));
    assertAll(
        () -> assertEventually("the callback behind the fault runs", () -> callbacks.get() == 1));
  }

  @Test
  @OwnJvm
  void misalignedAccessIsReportedByACopyAndTheCacheHidesNothing() throws CudaException {
    CudaBuffer buffer = buffer(8);
    buffer(KIB).close();
    Fixtures.kernel("store").launch(ONE_THREAD, buffer.atOffset(1), 1);
    assertTrue(assertCode(MISALIGNED_ADDRESS, () -> bytesOf(buffer)).isFatal());
    assertCode(MISALIGNED_ADDRESS, () -> new CudaBuffer(device, KIB));
  }

  @Test
  @Tag("emulator")
  @OwnJvm(emulator = true)
  void faultLeavesOtherDevicesAlone() throws CudaException {
    Fixtures.kernel("store").launch(ONE_THREAD, null, 1);
    assertCode(ILLEGAL_ADDRESS, device::synchronize);
    CudaDevice other = new CudaDevice(1);
    assertEquals(
        4, Fixtures.run(other, new CudaKernel(Kernels.load(other, "contract"), "store"), 4));
    assertFalse(
        assertCode(CudaError.MemoryAllocation, () -> new CudaBuffer(other, 1L << 50)).isFatal());
  }
}
