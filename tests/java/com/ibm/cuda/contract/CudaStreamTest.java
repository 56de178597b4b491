package com.ibm.cuda.contract;

import static com.ibm.cuda.contract.Fixtures.assertWaitsFor;
import static com.ibm.cuda.contract.Fixtures.firstInt;
import static com.ibm.cuda.contract.Fixtures.oneThreadOn;
import static com.ibm.cuda.support.CudaAssertions.assertClosed;
import static com.ibm.cuda.support.CudaAssertions.assertCode;
import static com.ibm.cuda.support.CudaAssertions.assertEventually;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrowsExactly;

import com.ibm.cuda.CudaBuffer;
import com.ibm.cuda.CudaError;
import com.ibm.cuda.CudaEvent;
import com.ibm.cuda.CudaException;
import com.ibm.cuda.CudaKernel;
import com.ibm.cuda.CudaStream;
import com.ibm.cuda.support.DeviceTest;
import com.ibm.cuda.support.Hold;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** A stream's flags, priority, state and waits. */
class CudaStreamTest extends DeviceTest {
  @Test
  void flagsAndPriorityDefaultToZero() throws CudaException {
    assertEquals(0, stream().getFlags());
    assertEquals(0, stream().getPriority());
    assertEquals(CudaStream.FLAG_NON_BLOCKING, nonBlockingStream().getFlags());
  }

  @ParameterizedTest
  @ValueSource(ints = {2, 3, -1, 256})
  void unknownFlagsAreRefused(int flags) {
    assertCode(CudaError.InvalidValue, () -> new CudaStream(device, flags, 0));
  }

  @Test
  void priorityIsClamped() throws CudaException {
    assertEquals(-1, own(new CudaStream(device, 0, -1)).getPriority());
    assertEquals(
        device.getGreatestStreamPriority(), own(new CudaStream(device, 0, -1000)).getPriority());
    assertEquals(
        device.getLeastStreamPriority(), own(new CudaStream(device, 0, 1000)).getPriority());
  }

  @Test
  void queryReturnsWhetherWorkIsPending() throws Exception {
    CudaStream stream = stream();
    assertEquals(CudaError.Success, stream.query());
    try (Hold hold = Hold.on(stream)) {
      assertEquals(CudaError.NotReady, stream.query());
      hold.release();
    }
    assertEventually(
        "polling alone sees the stream done", () -> stream.query() == CudaError.Success);
  }

  @Test
  void waitForHoldsBackTheStreamAndNotTheHost() throws Exception {
    CudaKernel store = Fixtures.warmStore();
    CudaBuffer cell = buffer(Integer.BYTES);
    CudaStream first = nonBlockingStream();
    CudaStream second = nonBlockingStream();
    CudaEvent event = event();
    try (Hold hold = Hold.on(first)) {
      store.launch(oneThreadOn(first), cell, 1);
      event.record(first);
      second.waitFor(event);
      store.launch(oneThreadOn(second), cell, 2);
      assertWaitsFor(hold, second::synchronize);
    }
    assertEquals(2, firstInt(cell));
  }

  @Test
  void closedStreamRefusesEverything() throws CudaException {
    CudaStream stream = stream();
    CudaEvent event = event();
    stream.close();
    stream.close();
    stream();
    assertClosed(
        stream::query,
        stream::synchronize,
        stream::getFlags,
        stream::getPriority,
        () -> stream.waitFor(event),
        () -> stream.addCallback(() -> {}),
        () -> event.record(stream));
    assertThrowsExactly(NullPointerException.class, () -> stream.addCallback(null));
  }
}
