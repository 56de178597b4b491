package com.ibm.cuda.extensions;

import static com.ibm.cuda.support.CudaAssertions.assertEventually;
import static org.junit.jupiter.api.Assertions.assertFalse;

import com.ibm.cuda.CudaBatch;
import com.ibm.cuda.CudaEvent;
import com.ibm.cuda.CudaException;
import com.ibm.cuda.CudaGrid;
import com.ibm.cuda.CudaStream;
import com.ibm.cuda.support.Threads;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;

/**
 * A base for tests of the queue. They launch inside batches, since only there is work queued
 * however slowly it comes. Even so it may be submitted at any moment, so a test that needs it to
 * stay queued tries again until it has.
 */
@SuppressWarnings("try")
abstract class QueueingTest extends SequenceTest {
  /** After so many rounds the library has made graphs of a run. */
  static final int ROUNDS = 25;

  static final int RAW_OPERATING_SYSTEM = 304;

  /** Returns a blocking stream, a non-blocking one, and null for the default stream. */
  final List<CudaStream> everyKindOfStream() throws CudaException {
    return Arrays.asList(stream(), nonBlockingStream(), null);
  }

  /** Submits the same run in {@link #ROUNDS} batches, and waits for the device after each. */
  final void repeat(CudaStream target, Threads.Task run) throws Exception {
    for (int round = 0; round < ROUNDS; round++) {
      once(target, run);
    }
  }

  /** Submits a run in a batch, and waits for the device. */
  final void once(CudaStream target, Threads.Task run) throws Exception {
    try (CudaBatch batch = open(target)) {
      run.run();
    }
    device.synchronize();
  }

  /** Submits every kind of work that can be queued, but for uploads, with new values. */
  final void mixedRun(CudaStream target, Words scratch, CudaEvent event) throws CudaException {
    for (int i = 0; i < 4; i++) {
      sequence.fold(target, words, 6);
      scratch.fillAsync(random.nextInt(), target);
      sequence.launchRelay(new CudaGrid(2, 2, 4, target), scratch, words.expected[0]).run();
      record(event, target);
      words.copyAsync(scratch, target);
    }
  }

  final void record(CudaEvent event, CudaStream target) throws CudaException {
    if (target == null) {
      event.record(device);
    } else {
      event.record(target);
    }
  }

  /**
   * Launches until one launch has not reached the emulator, and returns the {@link #submissions} at
   * that moment; or -1 if every launch went at once.
   */
  final long leaveQueued(CudaStream target) throws CudaException {
    for (int i = 0; i < 20; i++) {
      long before = submissions();
      sequence.fold(target, words, 1);
      if (submissions() == before) {
        return before;
      }
    }
    return -1;
  }

  final void assertQueues(CudaStream target) throws Exception {
    assertEventually("a launch is queued", () -> queues(target));
  }

  final void assertQueuesNothing(CudaStream target) throws CudaException {
    for (int round = 0; round < 5; round++) {
      assertFalse(queues(target), "a launch was queued");
    }
  }

  private boolean queues(CudaStream target) throws CudaException {
    try (CudaBatch batch = open(target)) {
      return leaveQueued(target) >= 0;
    } finally {
      device.synchronize();
    }
  }

  /** Waits for a future, and throws the {@code CudaException} that it fails with. */
  static void await(Future<?> future) throws Exception {
    try {
      future.get(20, TimeUnit.SECONDS);
    } catch (ExecutionException e) {
      throw e.getCause() instanceof Exception ? (Exception) e.getCause() : e;
    }
  }
}
