package com.ibm.cuda.contract;

import static com.ibm.cuda.support.CudaAssertions.assertCode;
import static com.ibm.cuda.support.CudaAssertions.assertMentions;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;

import com.ibm.cuda.CudaBuffer;
import com.ibm.cuda.CudaError;
import com.ibm.cuda.CudaEvent;
import com.ibm.cuda.CudaException;
import com.ibm.cuda.CudaModule;
import com.ibm.cuda.CudaStream;
import com.ibm.cuda.support.DeviceTest;
import com.ibm.cuda.support.Emulator;
import com.ibm.cuda.support.OwnJvm;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.ObjectInputStream;
import java.io.ObjectOutputStream;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.function.Executable;

/** How the driver's results become codes, and the messages of {@code CudaException}. */
class ErrorCodeTest extends DeviceTest {
  /** Results after which the context still works, each with its code. */
  private static final int[][] RECOVERABLE = {
    {1, CudaError.InvalidValue},
    {2, CudaError.MemoryAllocation},
    {5, CudaError.ProfilerDisabled},
    {100, CudaError.NoDevice},
    {101, CudaError.InvalidDevice},
    {200, CudaError.InvalidKernelImage},
    {206, CudaError.UnmapBufferObjectFailed},
    {209, CudaError.NoKernelImageForDevice},
    {215, CudaError.UnsupportedLimit},
    {217, CudaError.PeerAccessUnsupported},
    {302, CudaError.SharedObjectSymbolNotFound},
    {303, CudaError.SharedObjectInitFailed},
    {304, CudaError.OperatingSystem},
    {400, CudaError.InvalidResourceHandle},
    {600, CudaError.NotReady},
    {701, CudaError.LaunchOutOfResources},
    {704, CudaError.PeerAccessAlreadyEnabled},
    {705, CudaError.PeerAccessNotEnabled},
    {711, CudaError.TooManyPeers},
    {712, CudaError.HostMemoryAlreadyRegistered},
    {713, CudaError.HostMemoryNotRegistered},
    {800, CudaError.NotPermitted},
    {801, CudaError.NotSupported},
    {999, CudaError.Unknown}
  };

  /** Results outside the table, among them some that are newer than any binding. */
  private static final int[] NEGATED = {
    3, 4, 34, 35, 46, 205, 216, 218, 222, 300, 500, 708, 720, 912, 12345
  };

  /** Results that kill the context, each with its code: 214, and all that cuda.h says so of. */
  private static final int[][] FATAL = {
    {700, 700},
    {714, 714},
    {715, 715},
    {716, 716},
    {717, 717},
    {718, 718},
    {702, CudaError.LaunchTimeout},
    {710, CudaError.Assert},
    {719, CudaError.LaunchFailure},
    {214, CudaError.ECCUncorrectable},
    {226, -226},
    {721, -721},
    {810, -810},
    {911, -911}
  };

  @Test
  @Tag("emulator")
  @OwnJvm(emulator = true)
  void eachResultHasOneCodeFromEveryKindOfCall() throws CudaException {
    CudaBuffer buffer = buffer(4);
    CudaStream stream = stream();
    for (int[] pair : RECOVERABLE) {
      assertTranslated(buffer, stream, pair[0], pair[1], false);
    }
    for (int result : NEGATED) {
      assertTranslated(buffer, stream, result, -result, false);
    }
    for (int[] pair : FATAL) {
      // A device keeps to its first fault.
      Emulator.resetDevice(0);
      assertTranslated(buffer(4), stream(), pair[0], pair[1], true);
    }
  }

  @Test
  void noOtherCodeIsFatal() {
    assertArrayEquals(
        Arrays.stream(FATAL).mapToInt(pair -> pair[1]).sorted().toArray(),
        IntStream.concat(
                IntStream.rangeClosed(-1000, -1).filter(code -> !isTranslated(-code)),
                IntStream.rangeClosed(0, 1000))
            .filter(code -> new CudaException(code).isFatal())
            .toArray());
  }

  private static boolean isTranslated(int result) {
    return Arrays.stream(FATAL).anyMatch(pair -> pair[0] == result && pair[1] > 0);
  }

  private void assertTranslated(
      CudaBuffer buffer, CudaStream stream, int result, int code, boolean fatal)
      throws CudaException {
    Map<String, Executable> calls =
        Map.of(
            "cuCtxSynchronize",
            device::synchronize,
            "cuMemsetD32Async",
            () -> buffer.fillInt(0, 1));
    calls.forEach(
        (symbol, call) -> {
          Emulator.failCall(symbol, 0, result);
          assertEquals(fatal, assertCode(code, call).isFatal(), "isFatal of result " + result);
        });
    Emulator.failCall("cuStreamQuery", 0, result);
    assertEquals(code, stream.query());
    Emulator.disarm();
  }

  @Test
  void raisedErrorCarriesTheOperationAndTheDriversNameAndText() throws CudaException {
    CudaEvent neverRecorded = event();
    assertMentions(
        assertCode(
            CudaError.InvalidResourceHandle, () -> neverRecorded.elapsedTimeSince(neverRecorded)),
        "elapsedTime",
        "CUDA_ERROR_INVALID_HANDLE",
        "invalid resource handle");
  }

  @Test
  void constructedExceptionHasNvidiasText() {
    assertTextsThatNeedNoDriver();
    assertEquals("invalid argument", new CudaException(CudaError.InvalidValue).getMessage());
    assertEquals("out of memory", new CudaException(CudaError.MemoryAllocation).getMessage());
    assertMentions(new CudaException(700), "illegal memory access");
    assertMentions(new CudaException(Fixtures.INVALID_PTX), "PTX JIT compilation failed");
    assertMentions(new CudaException(12345), "unrecognized error code");
    assertMentions(new CudaException(-12345), "CUDA runtime error -12345");
  }

  static void assertTextsThatNeedNoDriver() {
    assertEquals("no error", new CudaException(CudaError.Success).getMessage());
    assertEquals(
        "no CUDA-capable device is detected", new CudaException(CudaError.NoDevice).getMessage());
    assertEquals("named symbol not found", new CudaException(Fixtures.NOT_FOUND).getMessage());
    for (int code : new int[] {Integer.MIN_VALUE, -1, 127, Integer.MAX_VALUE}) {
      assertEquals(code, new CudaException(code).code);
      assertFalse(new CudaException(code).getMessage().isEmpty());
    }
  }

  @Test
  void exceptionSurvivesSerialization() throws Exception {
    CudaException thrown =
        assertCode(Fixtures.INVALID_PTX, () -> new CudaModule(device, Fixtures.badPtx()));
    ByteArrayOutputStream bytes = new ByteArrayOutputStream();
    try (ObjectOutputStream out = new ObjectOutputStream(bytes)) {
      out.writeObject(thrown);
    }
    CudaException copy =
        (CudaException)
            new ObjectInputStream(new ByteArrayInputStream(bytes.toByteArray())).readObject();
    assertEquals(List.of(thrown.code, thrown.getMessage()), List.of(copy.code, copy.getMessage()));
  }
}
