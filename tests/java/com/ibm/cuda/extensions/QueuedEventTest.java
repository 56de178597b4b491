package com.ibm.cuda.extensions;

import static com.ibm.cuda.support.CudaAssertions.assertCode;
import static com.ibm.cuda.support.CudaAssertions.assertEventually;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import com.ibm.cuda.CudaBatch;
import com.ibm.cuda.CudaError;
import com.ibm.cuda.CudaEvent;
import com.ibm.cuda.CudaException;
import com.ibm.cuda.CudaStream;
import com.ibm.cuda.support.Hold;
import com.ibm.cuda.support.Spin;
import java.time.Duration;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** An event in a recurring run marks the same moment as one that is recorded plainly. */
@SuppressWarnings("try")
class QueuedEventTest extends QueueingTest {
  private Spin spin;
  private CudaEvent start;
  private CudaEvent end;

  @BeforeEach
  void prepareEvents() throws CudaException {
    spin = new Spin();
    start = event();
    end = event();
  }

  /** Spins before, between and after the two events, for so many milliseconds each. */
  private void submit(CudaStream target, int before, int between, int after) throws CudaException {
    sequence.fold(target, words, 10);
    spin.launch(target, Duration.ofMillis(before));
    record(start, target);
    spin.launch(target, Duration.ofMillis(between));
    record(end, target);
    spin.launch(target, Duration.ofMillis(after));
    sequence.fold(target, words, 10);
  }

  @Test
  void timesTheWorkBetweenTwoRecordsAndNoOther() throws Exception {
    for (CudaStream target : everyKindOfStream()) {
      repeat(target, () -> submit(target, 0, 0, 0));
      assertEventually(
          "the time is that of the middle kernel",
          () -> {
            once(target, () -> submit(target, 20, 10, 20));
            float milliseconds = end.elapsedTimeSince(start);
            assertTrue(milliseconds > 9, milliseconds + " ms");
            return milliseconds < 25;
          });
    }
    words.verify();
  }

  @Test
  void timesAPauseOfTheHost() throws Exception {
    assertEventually(
        "the time covers the pause",
        () -> {
          once(
              stream,
              () -> {
                sequence.fold(stream, words, 3);
                start.record(stream);
                Thread.sleep(40);
                end.record(stream);
              });
          return end.elapsedTimeSince(start) > 30;
        });
  }

  @Test
  @Tag("overlap")
  void isReachedBeforeTheRestOfItsRun() throws Exception {
    repeat(stream, () -> submit(stream, 0, 0, 0));
    assertEventually(
        "the event is reached while the stream is busy",
        () -> {
          try (CudaBatch batch = stream.batch()) {
            submit(stream, 0, 0, 100);
            end.synchronize();
            return stream.query() == CudaError.NotReady;
          } finally {
            stream.synchronize();
          }
        });
  }

  @Test
  @Tag("overlap")
  void aNewRecordHidesTheOneBeforeAtOnce() throws Exception {
    repeat(stream, () -> submit(stream, 0, 0, 0));
    try (CudaBatch batch = stream.batch();
        Hold hold = hold(stream)) {
      for (int round = 0; round < 5; round++) {
        submit(stream, 0, 0, 0);
        assertEquals(CudaError.NotReady, end.query());
        assertCode(CudaError.NotReady, () -> end.elapsedTimeSince(start));
      }
    }
    words.verify();
  }

  @Test
  void theLatestRecordCountsWhicheverStreamIsSubmittedFirst() throws Exception {
    CudaStream first = nonBlockingStream();
    CudaStream second = nonBlockingStream();
    Words other = words();
    try (CudaBatch one = first.batch();
        CudaBatch two = second.batch()) {
      for (int round = 0; round < ROUNDS; round++) {
        sequence.fold(first, other, 3);
        end.record(first);
        spin.launch(second, Duration.ofMillis(1));
        sequence.fold(second, words, 3);
        end.record(second);
        second.query();
        first.synchronize();
        end.synchronize();
        words.verify();
      }
    }
  }
}
