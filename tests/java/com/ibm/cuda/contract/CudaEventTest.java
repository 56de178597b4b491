package com.ibm.cuda.contract;

import static com.ibm.cuda.contract.Fixtures.assertAllGive;
import static com.ibm.cuda.contract.Fixtures.assertWaitsFor;
import static com.ibm.cuda.support.CudaAssertions.assertClosed;
import static com.ibm.cuda.support.CudaAssertions.assertCode;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import com.ibm.cuda.CudaError;
import com.ibm.cuda.CudaEvent;
import com.ibm.cuda.CudaException;
import com.ibm.cuda.CudaStream;
import com.ibm.cuda.support.DeviceTest;
import com.ibm.cuda.support.Hold;
import com.ibm.cuda.support.Spin;
import java.time.Duration;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** An event's flags, state and timing. */
class CudaEventTest extends DeviceTest {
  @ParameterizedTest
  @ValueSource(ints = {0, 1, 2, 3, 6, 7})
  void knownFlagsAreAccepted(int flags) throws CudaException {
    CudaEvent event = own(new CudaEvent(device, flags));
    event.record(device);
    event.synchronize();
    assertEquals(CudaError.Success, event.query());
  }

  @ParameterizedTest
  @ValueSource(ints = {CudaEvent.FLAG_INTERPROCESS, 5, 8, 256, -1})
  void otherFlagsAreRefused(int flags) {
    assertCode(CudaError.InvalidValue, () -> new CudaEvent(device, flags));
  }

  @Test
  void eventNeverRecordedCountsAsDone() throws CudaException {
    CudaEvent event = event();
    event.synchronize();
    stream().waitFor(event);
    assertEquals(CudaError.Success, event.query());
  }

  @Test
  void latestRecordCounts() throws Exception {
    CudaStream held = nonBlockingStream();
    CudaEvent event = event();
    event.record(held);
    event.synchronize();
    try (Hold hold = Hold.on(held)) {
      event.record(held);
      assertEquals(CudaError.NotReady, event.query());
      event.record(device);
      event.synchronize();
      assertEquals(CudaError.Success, event.query());
      event.record(held);
      assertWaitsFor(hold, event::synchronize);
    }
  }

  @Test
  void elapsedTimeIsInMillisecondsFromTheArgumentToTheReceiver() throws CudaException {
    Spin spin = new Spin();
    CudaEvent start = event();
    CudaEvent end = event();
    start.record(device);
    spin.launch(null, Duration.ofMillis(50));
    end.record(device);
    end.synchronize();
    float elapsed = end.elapsedTimeSince(start);
    assertTrue(45 < elapsed && elapsed < 20_000, elapsed + " ms");
  }

  @Test
  void elapsedTimeDoesNotWait() throws CudaException {
    CudaEvent start = event();
    CudaEvent end = event();
    start.record(device);
    try (Hold hold = Hold.on(device)) {
      end.record(device);
      assertFalse(assertCode(CudaError.NotReady, () -> end.elapsedTimeSince(start)).isFatal());
      hold.release();
    }
  }

  @Test
  void elapsedTimeNeedsTwoRecordedEventsWithTiming() throws CudaException {
    CudaEvent timed = event();
    CudaEvent untimed = own(new CudaEvent(device, CudaEvent.FLAG_DISABLE_TIMING));
    timed.record(device);
    untimed.record(device);
    device.synchronize();
    assertAllGive(
        CudaError.InvalidResourceHandle,
        () -> timed.elapsedTimeSince(event()),
        () -> event().elapsedTimeSince(timed),
        () -> untimed.elapsedTimeSince(timed));
  }

  @Test
  void closedEventRefusesEverything() throws CudaException {
    CudaEvent event = event();
    event.close();
    event.close();
    CudaEvent open = event();
    CudaStream stream = stream();
    assertClosed(
        event::query,
        event::synchronize,
        () -> event.record(device),
        () -> event.record(stream),
        () -> stream.waitFor(event),
        () -> event.elapsedTimeSince(open),
        () -> open.elapsedTimeSince(event));
  }
}
