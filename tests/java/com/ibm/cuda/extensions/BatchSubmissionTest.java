package com.ibm.cuda.extensions;

import static com.ibm.cuda.support.CudaAssertions.assertCode;
import static com.ibm.cuda.support.CudaAssertions.assertEventually;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import com.ibm.cuda.CudaBatch;
import com.ibm.cuda.CudaBuffer;
import com.ibm.cuda.CudaDevice;
import com.ibm.cuda.CudaError;
import com.ibm.cuda.CudaEvent;
import com.ibm.cuda.CudaException;
import com.ibm.cuda.CudaGraph;
import com.ibm.cuda.CudaModule;
import com.ibm.cuda.CudaStream;
import com.ibm.cuda.support.Emulator;
import com.ibm.cuda.support.NeedsEmulator;
import com.ibm.cuda.support.Threads;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** When and how a batch reaches the driver, as the emulator counts it. */
@NeedsEmulator
@SuppressWarnings("try")
class BatchSubmissionTest extends SequenceTest {
  /** Far fewer than the groups that the tests of this bound submit. */
  private static final int MOST_CHAINS = 128;

  private static final int RAW_OPERATING_SYSTEM = 304;

  /** Freeing what earlier tests have dropped synchronizes, and so would submit a queue. */
  @BeforeEach
  void collectFirst() throws InterruptedException {
    collect();
  }

  @AfterEach
  void disarm() {
    Emulator.disarm();
  }

  @Test
  void goesThroughCachedGraphsOnAnyStream() throws Exception {
    for (CudaStream target : Arrays.asList(stream, nonBlockingStream(), null)) {
      // A thread that is slow to launch has its groups cut short, so not every run shows the best.
      assertEventually(
          "1000 launches take a few graphs, none of them new",
          () -> {
            long before = submissions();
            long built = Emulator.calls("cuGraphInstantiateWithFlags");
            runBatch(target, 1000);
            return submissions() - before < 100
                && Emulator.calls("cuGraphInstantiateWithFlags") == built;
          });
    }
    words.verify();
  }

  @Test
  void aLongBatchSubmitsAsItGoesWithBoundedGraphs() throws CudaException {
    long chains = Emulator.live("graphExecs");
    try (CudaBatch batch = stream.batch()) {
      for (int round = 0; round < 20; round++) {
        long before = submissions();
        sequence.fold(stream, words, 2_000);
        assertTrue(submissions() > before, "the queue is bounded");
      }
      assertTrue(Emulator.live("graphExecs") - chains <= MOST_CHAINS);
    }
    words.verify();
  }

  @Test
  void batchesOfEveryLengthShareABoundedSetOfChains() throws CudaException {
    long before = Emulator.live("graphExecs");
    for (int launches = 1; launches <= 200; launches++) {
      runBatch(stream, launches);
    }
    long chains = Emulator.live("graphExecs") - before;
    assertTrue(chains > 0 && chains <= MOST_CHAINS, chains + " chains");
    words.verify();
  }

  @Test
  void everNewLoopsShareABoundedSetOfChains() throws CudaException {
    long before = Emulator.live("graphExecs");
    for (int loop = 0; loop < 300; loop++) {
      runLoop(loop, 30);
    }
    long chains = Emulator.live("graphExecs") - before;
    assertTrue(chains > 0 && chains <= MOST_CHAINS, chains + " chains");
    words.verify();
  }

  @Test
  void chainsBelongToOneStreamAndEndWithIt() throws CudaException {
    runBatch(stream, 300);
    long execs = Emulator.live("graphExecs");
    long graphs = Emulator.live("graphs");
    try (CudaStream second = new CudaStream(device)) {
      runBatch(second, 300);
      assertTrue(Emulator.live("graphExecs") > execs, "the second stream has chains of its own");
    }
    assertEquals(execs, Emulator.live("graphExecs"));
    assertEquals(graphs, Emulator.live("graphs"));
  }

  @Test
  void anUnloadDropsTheChains() throws CudaException {
    long before = Emulator.live("graphExecs");
    try (CudaModule module = Sequence.load(device)) {
      sequence = new Sequence(module);
      runBatch(stream, 300);
      runBatch(null, 300);
      assertTrue(Emulator.live("graphExecs") > before);
    }
    assertTrue(Emulator.live("graphExecs") <= before);
  }

  @Test
  void everyOtherOperationSubmitsTheQueueFromAnyThread() throws Exception {
    CudaStream other = nonBlockingStream();
    CudaEvent event = event();
    CudaBuffer scratch = buffer(64);
    CudaBuffer remote = own(new CudaBuffer(new CudaDevice(1), 64));
    CudaGraph graph = own(stream.record(() -> scratch.fillIntAsync(0, 1, stream)));
    for (boolean elsewhere : List.of(false, true)) {
      Map<String, Threads.Task> operations = new LinkedHashMap<>();
      operations.put("upload", () -> scratch.copyFrom(new int[1]));
      operations.put("download", () -> scratch.copyTo(new int[1]));
      operations.put("device copy", () -> scratch.copyFrom(scratch, 32, 64));
      operations.put("copy from another device", () -> scratch.copyFrom(remote, 0, 64));
      operations.put("copy to another device", () -> remote.copyFrom(scratch, 0, 64));
      operations.put("fill", () -> scratch.fillInt(0, 1));
      operations.put("async fill", () -> scratch.fillIntAsync(0, 1, stream));
      operations.put("async copy", () -> scratch.copyToAsync(pinnedWords(), stream));
      operations.put("event record", () -> event.record(stream));
      operations.put("event query", event::query);
      operations.put("event wait", () -> stream.waitFor(event));
      operations.put("stream query", stream::query);
      operations.put("another stream's synchronize", other::synchronize);
      operations.put("device synchronize", device::synchronize);
      operations.put("callback", () -> stream.addCallback(() -> {}));
      operations.put("whenDone", () -> Threads.join(stream.whenDone()));
      operations.put("graph replay", () -> graph.launch(stream));
      operations.put("buffer close", buffer(64)::close);
      operations.put("stream close", stream()::close);
      operations.put("unload", own(Sequence.load(device))::unload);
      for (Map.Entry<String, Threads.Task> entry : operations.entrySet()) {
        Threads.Task task = entry.getValue();
        Threads.Task operation = elsewhere ? () -> Threads.join(Threads.start(task)) : task;
        assertTrue(submits(stream, operation), entry.getKey() + ", elsewhere: " + elsewhere);
      }
    }
    words.verify();
  }

  @Test
  void aLaunchSubmitsOnlyTheBatchesThatItIsOrderedAgainst() throws Exception {
    CudaStream blocking = stream();
    CudaStream alone = nonBlockingStream();

    assertTrue(submits(stream, launchOn(null)), "default after blocking");
    assertTrue(submits(null, launchOn(blocking)), "blocking after default");

    assertFalse(submits(stream, launchOn(blocking)), "blocking after blocking");
    assertFalse(submits(stream, launchOn(alone)), "non-blocking after blocking");
    assertFalse(submits(null, launchOn(alone)), "non-blocking after default");
    assertFalse(submits(alone, launchOn(null)), "default after non-blocking");
    assertFalse(submits(alone, launchOn(blocking)), "blocking after non-blocking");
  }

  @Test
  void anotherStreamsWholeBatchLeavesTheQueueAlone() throws Exception {
    CudaStream other = stream();
    Words theirs = words();
    Threads.Task wholeBatch =
        () -> {
          try (CudaBatch batch = other.batch()) {
            sequence.fold(other, theirs, 300);
          }
        };
    assertFalse(submits(stream, () -> Threads.join(Threads.start(wholeBatch))));
  }

  @Test
  void workOnAnotherDeviceLeavesTheQueueAlone() throws Exception {
    assertFalse(submits(stream, new CudaDevice(1)::synchronize));
  }

  @Test
  void batchingEndsWithTheLastCloseAndNoEarlier() throws CudaException {
    try (CudaBatch outer = stream.batch()) {
      CudaBatch inner = stream.batch();
      inner.close();
      inner.close();
      long before = submissions();
      sequence.fold(stream, words, FEW);
      assertTrue(submissions() - before < FEW);
    }
    long before = plainLaunches();
    sequence.fold(stream, words, FEW);
    assertEquals(FEW, plainLaunches() - before);
  }

  @Test
  void anErrorAtSubmissionIsThrownOnceByTheNextLaunch() throws CudaException {
    try (CudaBatch batch = stream.batch()) {
      queueDoomedLaunches();
      device.synchronize();
      assertCode(CudaError.OperatingSystem, () -> sequence.fold(stream, words, 1));
      sequence.fold(stream, words, FEW);
    }
    words.verify();
  }

  @Test
  void anErrorAtAnotherThreadsSubmissionIsThrownOnceByClose() throws CudaException {
    CudaBatch batch = own(stream.batch());
    queueDoomedLaunches();
    Threads.join(Threads.start(device::synchronize));
    assertCode(CudaError.OperatingSystem, batch::close);
    batch.close();
    runBatch(stream, 300);
    words.verify();
  }

  @Test
  void anErrorInTheLastSubmissionIsThrownByClose() throws CudaException {
    CudaBatch batch = own(stream.batch());
    queueDoomedLaunches();
    assertCode(CudaError.OperatingSystem, batch::close);
    sequence.fold(stream, words, 1);
    words.verify();
  }

  /** A stream's first short group is not worth a graph, so these go to cuLaunchKernel. */
  private void queueDoomedLaunches() throws CudaException {
    sequence.fold(stream, words(), FEW);
    Emulator.failCall("cuLaunchKernel", 0, RAW_OPERATING_SYSTEM);
  }

  private Threads.Task launchOn(CudaStream target) throws CudaException {
    Words theirs = words();
    return () -> sequence.fold(target, theirs, 1);
  }

  /** Returns whether an operation leaves an open batch with nothing to submit when it closes. */
  private boolean submits(CudaStream batched, Threads.Task operation) throws Exception {
    long afterOperation;
    try (CudaBatch batch = open(batched)) {
      sequence.fold(batched, words, FEW);
      operation.run();
      afterOperation = submissions();
    }
    boolean submitted = submissions() == afterOperation;
    device.synchronize();
    return submitted;
  }

  private void runBatch(CudaStream target, int launches) throws CudaException {
    try (CudaBatch batch = open(target)) {
      sequence.run(random, target, words, launches);
    }
    device.synchronize();
  }
}
