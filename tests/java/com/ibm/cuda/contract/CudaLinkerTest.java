package com.ibm.cuda.contract;

import static com.ibm.cuda.contract.Fixtures.assertAllGive;
import static com.ibm.cuda.contract.Fixtures.assertAllThrow;
import static com.ibm.cuda.contract.Fixtures.assertStores;
import static com.ibm.cuda.support.CudaAssertions.assertClosed;
import static com.ibm.cuda.support.CudaAssertions.assertCode;
import static com.ibm.cuda.support.CudaAssertions.assertMentions;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNotEquals;
import static org.junit.jupiter.api.Assertions.assertNotNull;
import static org.junit.jupiter.api.Assertions.assertSame;
import static org.junit.jupiter.api.Assertions.assertThrowsExactly;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import com.ibm.cuda.CudaDevice;
import com.ibm.cuda.CudaError;
import com.ibm.cuda.CudaException;
import com.ibm.cuda.CudaJitInputType;
import com.ibm.cuda.CudaJitOptions;
import com.ibm.cuda.CudaJitOptions.Fallback;
import com.ibm.cuda.CudaKernel;
import com.ibm.cuda.CudaLinker;
import com.ibm.cuda.CudaModule;
import com.ibm.cuda.support.DeviceTest;
import com.ibm.cuda.support.Emulator;
import com.ibm.cuda.support.NeedsEmulator;
import com.ibm.cuda.support.NeedsGpu;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.util.Arrays;
import java.util.List;
import org.junit.jupiter.api.Test;

/** Linking, its failures and its logs. */
class CudaLinkerTest extends DeviceTest {
  private static final CudaJitInputType PTX = CudaJitInputType.PTX;
  private static final int INVALID_SOURCE = -300;

  private final byte[] caller = Fixtures.image("caller.ptx");
  private final byte[] callee = Fixtures.image("callee.ptx");
  private final CudaJitOptions logging =
      new CudaJitOptions()
          .setErrorLogBufferSize(4096)
          .setInfoLogBufferSize(4096)
          .setLogVerbose(true)
          .recordWallTime();

  private CudaLinker linker() throws CudaException {
    return own(new CudaLinker(device));
  }

  private CudaLinker loggingLinker() throws CudaException {
    return own(new CudaLinker(device, logging));
  }

  @Test
  void linkedImageRunsAndOutlivesTheLinker() throws Exception {
    CudaLinker linker = own(new CudaLinker(device, null));
    TrackedStream stream = new TrackedStream(callee);
    assertSame(linker, linker.add(PTX, caller, null, null));
    assertSame(
        linker, linker.add(PTX, stream, "callee", new CudaJitOptions().setOptimizationLevel(1)));
    assertTrue(stream.closed);
    byte[] image = linker.complete();
    linker.destroy();
    assertEquals(
        42,
        Fixtures.run(device, new CudaKernel(own(new CudaModule(device, image)), "storeTwice"), 21));
  }

  @Test
  void unreadableStreamIsClosed() {
    TrackedStream stream = new TrackedStream(callee);
    assertThrowsExactly(IOException.class, () -> linker().add(PTX, stream.failing(), "callee"));
    assertTrue(stream.closed);
  }

  @Test
  @NeedsGpu
  void relocatableCubinIsAnInput() throws Exception {
    assumeTrue(device.getAttribute(CudaDevice.ATTRIBUTE_COMPUTE_CAPABILITY) == 90);
    byte[] linked =
        linker()
            .add(
                CudaJitInputType.CUBIN,
                new ByteArrayInputStream(Fixtures.image("store-relocatable.cubin")),
                "store")
            .complete();
    assertStores(new CudaModule(device, linked));
  }

  @Test
  @NeedsGpu
  void objectsAndFatBinariesAreInputs() throws Exception {
    assumeTrue(device.getAttribute(CudaDevice.ATTRIBUTE_COMPUTE_CAPABILITY) == 90);
    byte[] object =
        linker().add(CudaJitInputType.OBJECT, Fixtures.image("store.o"), null).complete();
    assertStores(new CudaModule(device, object));
    byte[] fat = Fixtures.image("store-relocatable.fatbin");
    assertStores(
        new CudaModule(device, linker().add(CudaJitInputType.FATBINARY, fat, null).complete()));
  }

  @Test
  void anInputThatIsCutOffIsRefusedWhateverKindItIsSaidToBe() throws CudaException {
    CudaLinker linker = linker();
    for (String file :
        List.of("store.o", "store.a", "store-relocatable.fatbin", "store-relocatable.cubin")) {
      byte[] whole = Fixtures.image(file);
      byte[] half = Arrays.copyOf(whole, whole.length / 2);
      for (CudaJitInputType kind : CudaJitInputType.values()) {
        assertMentions(
            assertCode(CudaError.InvalidKernelImage, () -> linker.add(kind, half, file)),
            "cut off");
      }
    }
  }

  @Test
  void wrongKindsOfCubinInputAreRefused() throws CudaException {
    byte[] linked = linker().add(PTX, Fixtures.image("store.ptx"), "store").complete();
    assertCode(
        CudaError.NoKernelImageForDevice,
        () -> linker().add(CudaJitInputType.CUBIN, linked, "linked"));
    assertCode(
        CudaError.InvalidKernelImage, () -> linker().add(CudaJitInputType.CUBIN, callee, "text"));
  }

  @Test
  void completeWorksOnceEvenWithNothingAdded() throws CudaException {
    CudaLinker linker = linker();
    assertNotNull(linker.complete());
    assertCode(CudaError.InvalidResourceHandle, linker::complete);
    assertCode(CudaError.InvalidValue, () -> linker.add(PTX, callee, "late"));
  }

  @Test
  void destroyedLinkerChecksForNullFirst() throws CudaException {
    CudaLinker linker = linker();
    linker.destroy();
    linker.destroy();
    assertAllThrow(
        NullPointerException.class,
        () -> linker.add(null, callee, "a"),
        () -> linker.add(PTX, (byte[]) null, "a"),
        () -> linker.add(PTX, (InputStream) null, "a"));
    assertClosed(linker::complete, () -> linker.add(PTX, callee, "a"));
  }

  @Test
  void failuresHaveTheLogWithNoOptionSetAndLeaveTheGettersEmpty() throws CudaException {
    CudaLinker linker = linker().add(PTX, caller, "caller");
    assertMentions(assertCode(CudaError.Unknown, linker::complete), "twice");
    assertEquals(
        List.of("", "", 0f),
        List.of(linker.getErrorLogBuffer(), linker.getInfoLogBuffer(), linker.getWallTime()));
    assertMentions(
        assertCode(
            INVALID_SOURCE, () -> linker().add(PTX, callee, "a").add(PTX, callee, "b").complete()),
        "twice");
  }

  @Test
  void someOptionsBelongToTheConstructorAlone() throws CudaException {
    for (CudaJitOptions options :
        List.of(
            new CudaJitOptions().setErrorLogBufferSize(64),
            new CudaJitOptions().setInfoLogBufferSize(64),
            new CudaJitOptions().recordWallTime(),
            new CudaJitOptions().setTargetFromCuContext())) {
      CudaLinker linker = own(new CudaLinker(device, options));
      assertCode(CudaError.InvalidValue, () -> linker.add(PTX, callee, "callee", options));
    }
    CudaJitOptions fallback = new CudaJitOptions().setJitFallbackStrategy(Fallback.PreferBinary);
    assertAllGive(
        CudaError.InvalidValue,
        () -> new CudaLinker(device, fallback),
        () -> linker().add(PTX, callee, "callee", fallback));
  }

  @Test
  void logsAreCurrentAfterFailuresAndOutliveTheLinker() throws CudaException {
    CudaLinker adding = loggingLinker();
    assertCode(Fixtures.INVALID_PTX, () -> adding.add(PTX, Fixtures.badPtx(), "bad"));
    assertMentions(adding.getErrorLogBuffer(), Fixtures.BAD_INSTRUCTION);

    CudaLinker completing = loggingLinker().add(PTX, caller, "caller");
    assertEquals("", completing.getErrorLogBuffer());
    assertCode(CudaError.Unknown, completing::complete);
    completing.destroy();
    assertMentions(completing.getErrorLogBuffer(), "twice");
  }

  @Test
  void logAndTimeAreCurrentAfterASuccessfulLink() throws CudaException {
    CudaLinker linker = loggingLinker();
    linker.add(PTX, Fixtures.uncachedPtx(), "store").complete();
    linker.destroy();
    assertTrue(linker.getWallTime() > 0);
    assertNotEquals("", linker.getInfoLogBuffer());
  }

  @Test
  void eachLinkerHasItsOwnSettingsAndLogs() throws CudaException {
    CudaLinker linker = loggingLinker();
    CudaLinker bystander = loggingLinker();
    loggingLinker().destroy();
    assertStores(new CudaModule(device, Fixtures.image("store.ptx"), logging));
    logging.setErrorLogBufferSize(2).setOptimizationLevel(9);
    System.gc();
    assertCode(Fixtures.INVALID_PTX, () -> linker.add(PTX, Fixtures.badPtx(), "bad"));
    assertMentions(linker.getErrorLogBuffer(), Fixtures.BAD_INSTRUCTION);
    assertEquals("", bystander.getErrorLogBuffer());
  }

  @Test
  @NeedsEmulator
  void failedConstructorLeavesNoLinker() {
    long before = Emulator.live("linkers");
    assertCode(
        CudaError.InvalidValue,
        () -> new CudaLinker(device, logging.setJitFallbackStrategy(Fallback.PreferBinary)));
    assertEquals(before, Emulator.live("linkers"));
  }
}
