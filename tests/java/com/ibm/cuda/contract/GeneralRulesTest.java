package com.ibm.cuda.contract;

import static com.ibm.cuda.contract.Fixtures.MIB;
import static com.ibm.cuda.contract.Fixtures.ONE_THREAD;
import static com.ibm.cuda.contract.Fixtures.assertAllThrow;
import static com.ibm.cuda.support.CudaAssertions.assertClosed;
import static com.ibm.cuda.support.CudaAssertions.assertCode;
import static com.ibm.cuda.support.CudaAssertions.assertEventuallyAfterGc;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import com.ibm.cuda.CudaBuffer;
import com.ibm.cuda.CudaDevice;
import com.ibm.cuda.CudaError;
import com.ibm.cuda.CudaEvent;
import com.ibm.cuda.CudaException;
import com.ibm.cuda.CudaFunction;
import com.ibm.cuda.CudaGlobal;
import com.ibm.cuda.CudaGrid;
import com.ibm.cuda.CudaJitOptions;
import com.ibm.cuda.CudaKernel;
import com.ibm.cuda.CudaKernel.Parameters;
import com.ibm.cuda.CudaLinker;
import com.ibm.cuda.CudaModule;
import com.ibm.cuda.CudaStream;
import com.ibm.cuda.Dim3;
import com.ibm.cuda.support.DeviceTest;
import com.ibm.cuda.support.Emulator;
import com.ibm.cuda.support.Kernels;
import com.ibm.cuda.support.OwnJvm;
import java.io.InputStream;
import java.lang.ref.WeakReference;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.function.Executable;

/** The rules that hold for all classes: null arguments, repeated closes, identity. */
class GeneralRulesTest extends DeviceTest {
  private static final int UNKNOWN_ERROR = 999;

  @Test
  void nullArgumentsGiveNullPointerException() throws CudaException {
    byte[] ptx = Fixtures.image("store.ptx");
    CudaModule module = own(new CudaModule(device, ptx));
    CudaFunction function = module.getFunction("store");
    CudaKernel kernel = new CudaKernel(module, function);
    CudaStream stream = stream();
    CudaEvent event = event();
    CudaBuffer buffer = buffer(4);
    Dim3 one = new Dim3(1);
    assertAllThrow(
        NullPointerException.class,
        () -> new CudaBuffer(null, 1),
        () -> buffer.copyFrom((CudaBuffer) null, 0, 0),
        () -> new CudaStream(null),
        () -> new CudaStream(null, 0, 0),
        () -> new CudaEvent(null),
        () -> new CudaEvent(null, 0),
        () -> new CudaLinker(null),
        () -> new CudaModule(null, ptx),
        () -> new CudaModule(device, (byte[]) null),
        () -> new CudaModule(device, (InputStream) null),
        () -> new CudaKernel(null, "store"),
        () -> new CudaKernel(null, function),
        () -> new CudaKernel(module, (String) null),
        () -> new CudaKernel(module, (CudaFunction) null),
        () -> new CudaGrid(null, one),
        () -> new CudaGrid(one, null),
        () -> new Parameters((Parameters) null),
        () -> new Parameters((Object[]) null),
        () -> kernel.launch(ONE_THREAD, (Parameters) null),
        () -> kernel.launch(ONE_THREAD, (Object[]) null),
        () -> kernel.setCacheConfig(null),
        () -> kernel.setSharedMemConfig(null),
        () -> device.canAccessPeer(null),
        () -> device.enablePeerAccess(null),
        () -> device.disablePeerAccess(null),
        () -> device.getLimit(null),
        () -> device.setLimit(null, 1),
        () -> device.setCacheConfig(null),
        () -> device.setSharedMemConfig(null),
        () -> device.addCallback(null),
        () -> stream.addCallback(null),
        () -> stream.waitFor(null),
        () -> event.record((CudaDevice) null),
        () -> event.record((CudaStream) null),
        () -> event.elapsedTimeSince(null));
  }

  @Test
  void onlyDevicesAndPermissionsCompareByValueAndOnlyKernelsPrintThemselves() throws Exception {
    for (Class<?> type :
        List.of(
            CudaBuffer.class,
            CudaStream.class,
            CudaEvent.class,
            CudaModule.class,
            CudaModule.Cache.class,
            CudaFunction.class,
            CudaGlobal.class,
            CudaGrid.class,
            Dim3.class,
            Parameters.class,
            CudaJitOptions.class,
            CudaLinker.class)) {
      assertEquals(Object.class, type.getMethod("equals", Object.class).getDeclaringClass());
      assertEquals(Object.class, type.getMethod("toString").getDeclaringClass());
    }
  }

  @Test
  @Tag("emulator")
  @OwnJvm(emulator = true)
  void objectIsDeadEvenIfItsReleaseFailed() throws Exception {
    CudaBuffer buffer = new CudaBuffer(device, 4);
    assertDeadAfterFailedClose("cuCtxSynchronize", buffer, () -> buffer.fillInt(0, 1));
    CudaStream stream = new CudaStream(device);
    // A stream that another library has known is destroyed, and not kept for reuse.
    stream.getHandle();
    assertDeadAfterFailedClose("cuStreamDestroy_v2", stream, stream::query);
    CudaEvent event = new CudaEvent(device);
    assertDeadAfterFailedClose("cuEventDestroy_v2", event, event::query);
    CudaModule module = Kernels.load(device, "contract");
    assertDeadAfterFailedClose("cuModuleUnload", module::unload, () -> module.getFunction("store"));
    CudaLinker linker = new CudaLinker(device);
    assertDeadAfterFailedClose("cuLinkDestroy", linker::destroy, linker::complete);
  }

  private static void assertDeadAfterFailedClose(
      String symbol, AutoCloseable object, Executable use) throws Exception {
    Emulator.failCall(symbol, 0, UNKNOWN_ERROR);
    assertCode(CudaError.Unknown, object::close);
    long calls = Emulator.calls(symbol);
    object.close();
    assertEquals(calls, Emulator.calls(symbol), "a repeat does nothing");
    assertClosed(use);
  }

  @Test
  @Tag("emulator")
  @OwnJvm(emulator = true)
  void garbageCollectionReleasesNothing() throws Exception {
    List<WeakReference<Object>> dropped =
        List.of(
            new WeakReference<>(new CudaBuffer(device, MIB)),
            new WeakReference<>(new CudaStream(device)),
            new WeakReference<>(new CudaEvent(device)),
            new WeakReference<>(new CudaLinker(device)),
            new WeakReference<>(Kernels.load(device, "contract")));
    assertEventuallyAfterGc(
        "all are collected", () -> dropped.stream().allMatch(reference -> reference.get() == null));
    Thread.sleep(200);
    assertTrue(device.getFreeMemory() <= device.getTotalMemory() - MIB);
    for (String kind : List.of("poolAllocations", "streams", "events", "linkers", "modules")) {
      assertTrue(Emulator.live(kind) >= 1, kind);
    }
  }
}
