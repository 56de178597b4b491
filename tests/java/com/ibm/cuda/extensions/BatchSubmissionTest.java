package com.ibm.cuda.extensions;

import static com.ibm.cuda.support.CudaAssertions.assertEventually;
import static org.junit.jupiter.api.Assertions.assertEquals;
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
import com.ibm.cuda.support.Kernels;
import com.ibm.cuda.support.NeedsEmulator;
import com.ibm.cuda.support.NeedsQueue;
import com.ibm.cuda.support.OwnJvm;
import com.ibm.cuda.support.Spin;
import com.ibm.cuda.support.Threads;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.Callable;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** When and how queued work reaches the driver, as the emulator counts it. */
@NeedsEmulator
@NeedsQueue
@SuppressWarnings("try")
class BatchSubmissionTest extends QueueingTest {
  /** Fewer than the distinct runs that the test of this bound submits. */
  private static final int MOST_CHAINS = 512;

  @Test
  void aRecurringRunGoesThroughCachedGraphsOnAnyStream() throws Exception {
    for (CudaStream target : everyKindOfStream()) {
      assertSettlesIntoGraphs(target, () -> sequence.fold(target, words, 300), 60);
    }
    words.verify();
  }

  @Test
  void fillsCopiesAndEventsJoinTheGraphs() throws Exception {
    Words scratch = words();
    CudaEvent event = event();
    for (CudaStream target : everyKindOfStream()) {
      assertSettlesIntoGraphs(target, () -> mixedRun(target, scratch, event), 8);
    }
    words.verify();
    scratch.verify();
  }

  private void assertSettlesIntoGraphs(CudaStream target, Threads.Task run, int mostCalls)
      throws Exception {
    repeat(target, run);
    // A thread that is slow to launch has its groups cut short, so not every run shows the best.
    assertEventually(
        "a run takes a few graphs, none of them new",
        () -> {
          long before = callsThatSubmit();
          long built = Emulator.calls("cuGraphInstantiateWithFlags");
          once(target, run);
          return callsThatSubmit() - before <= mostCalls
              && Emulator.calls("cuGraphInstantiateWithFlags") == built;
        });
  }

  private static long callsThatSubmit() {
    return submissions()
        + Stream.of("cuMemsetD32Async", "cuMemcpyDtoDAsync_v2", "cuEventRecord")
            .mapToLong(Emulator::calls)
            .sum();
  }

  @Test
  void everNewRunsShareABoundedSetOfChains() throws Exception {
    long before = Emulator.live("graphExecs");
    for (int seed = 0; seed < MOST_CHAINS + 100; seed++) {
      for (int round = 0; round < 8; round++) {
        Random shapes = new Random(seed);
        once(stream, () -> sequence.run(shapes, stream, words, 10));
      }
    }
    long chains = Emulator.live("graphExecs") - before;
    assertTrue(chains <= MOST_CHAINS, chains + " chains");
    words.verify();
  }

  @Test
  @OwnJvm
  void anUnloadDropsTheChains() throws Exception {
    prepare();
    long before = Emulator.live("graphExecs");
    try (CudaModule module = Sequence.load(device)) {
      Sequence doomed = new Sequence(module);
      assertEventually(
          "there are chains",
          () -> {
            repeat(stream, () -> doomed.fold(stream, words, 60));
            return Emulator.live("graphExecs") > before;
          });
    }
    assertTrue(Emulator.live("graphExecs") <= before);
  }

  @Test
  void noChainIsUsedAfterWhatItNamesIsGone() throws Exception {
    long before = Emulator.staleUses();
    Sequence lasting = sequence;
    for (int turn = 0; turn < 6; turn++) {
      try (CudaModule module = Sequence.load(device);
          Words scratch = new Words(device, WORDS);
          CudaEvent event = new CudaEvent(device)) {
        sequence = turn < 3 ? lasting : new Sequence(module);
        repeat(stream, () -> mixedRun(stream, scratch, event));
        scratch.verify();
      }
      // Asking for the free memory gives the cached blocks back to the driver.
      assertTrue(device.getFreeMemory() > 0);
    }
    words.verify();
    assertEquals(before, Emulator.staleUses());
  }

  @Test
  void whateverReportsOnQueuedWorkHasItRunFirst() throws Exception {
    CudaStream alone = nonBlockingStream();
    CudaEvent event = event();
    CudaBuffer scratch = buffer(64);
    CudaBuffer remote = own(new CudaBuffer(new CudaDevice(1), 64));
    CudaGraph graph = own(stream.record(() -> scratch.fillIntAsync(0, 1, stream)));
    Map<String, Threads.Task> waits = new LinkedHashMap<>();
    waits.put("stream synchronize", stream::synchronize);
    waits.put("device synchronize", device::synchronize);
    waits.put("download", () -> scratch.copyTo(new int[1]));
    waits.put("stream query", () -> poll(stream::query));
    waits.put("whenDone", () -> await(stream.whenDone()));
    waits.put("buffer close", () -> new CudaBuffer(device, 64).close());
    waits.put(
        "event query",
        () -> {
          event.record(stream);
          poll(event::query);
        });
    waits.put(
        "event on the default stream",
        () -> {
          event.record(device);
          event.synchronize();
        });
    waits.put(
        "event's whenDone",
        () -> {
          event.record(stream);
          await(event.whenDone());
        });
    waits.put(
        "waitFor",
        () -> {
          event.record(stream);
          alone.waitFor(event);
          alone.synchronize();
        });
    waits.put(
        "callback",
        () -> {
          CountDownLatch called = new CountDownLatch(1);
          device.addCallback(called::countDown);
          called.await();
        });
    waits.put(
        "graph replay",
        () -> {
          graph.launch(null);
          event.record(device);
          event.synchronize();
        });
    waits.put(
        "copy to another device",
        () -> {
          remote.copyFrom(scratch, 0, 64);
          remote.copyTo(new int[1]);
        });
    ExecutorService elsewhere = Executors.newSingleThreadExecutor();
    own(elsewhere::shutdown);
    for (Map.Entry<String, Threads.Task> wait : waits.entrySet()) {
      for (int round = 0; round < 20; round++) {
        long expected = Emulator.kernelsRun() + FEW;
        Callable<Long> kernelsRun =
            () -> {
              wait.getValue().run();
              return Emulator.kernelsRun();
            };
        try (CudaBatch batch = stream.batch()) {
          sequence.fold(stream, words, FEW);
          long run =
              round % 2 == 0 ? kernelsRun.call() : Threads.join(elsewhere.submit(kernelsRun));
          assertTrue(run >= expected, wait.getKey() + " in round " + round);
        }
        device.synchronize();
      }
    }
    words.verify();
  }

  private static void poll(Callable<Integer> query) throws Exception {
    int code;
    while ((code = query.call()) == CudaError.NotReady) {
      LockSupport.parkNanos(10_000);
    }
    assertEquals(CudaError.Success, code);
  }

  @Test
  void whatIsNotOrderedAfterQueuedWorkLeavesItQueued() throws Exception {
    CudaStream alone = nonBlockingStream();
    CudaStream blocking = stream();
    CudaEvent event = event();
    CudaBuffer scratch = buffer(4);
    for (CudaStream target : everyKindOfStream()) {
      assertLeavesQueued("polling a non-blocking stream", target, alone::query);
      assertLeavesQueued("waiting for a non-blocking stream", target, alone::synchronize);
      assertLeavesQueued("a fill elsewhere", target, () -> scratch.fillIntAsync(0, 1, alone));
      assertLeavesQueued(
          "an event elsewhere",
          target,
          () -> {
            event.record(alone);
            event.query();
          });
      assertLeavesQueued("another device", target, new CudaDevice(1)::synchronize);
    }
    assertLeavesQueued("polling another blocking stream", stream, blocking::query);
    assertLeavesQueued("the default stream", alone, () -> scratch.fillInt(0, 1));
    words.verify();
  }

  private void assertLeavesQueued(String what, CudaStream target, Threads.Task operation)
      throws Exception {
    assertEventually(
        what + " leaves a launch queued",
        () -> {
          try (CudaBatch batch = open(target)) {
            long submitted = leaveQueued(target);
            operation.run();
            return submissions() == submitted;
          } finally {
            device.synchronize();
          }
        });
  }

  @Test
  void launchesThatFollowEachOtherAreQueuedWithoutABatch() throws Exception {
    for (CudaStream target : everyKindOfStream()) {
      assertEventually(
          "plain launches go through graphs",
          () -> {
            long before = Emulator.calls("cuGraphLaunch");
            for (int round = 0; round < ROUNDS; round++) {
              sequence.fold(target, words, 200);
              device.synchronize();
            }
            return Emulator.calls("cuGraphLaunch") > before;
          });
    }
    words.verify();
  }

  @Test
  void aStreamWhoseKernelsAreLongGetsItsChainsWhenItIsWaitedFor() throws Exception {
    Spin spin = new Spin();
    long before = Emulator.calls("cuGraphLaunch");
    assertEventually(
        "a graph is launched",
        () -> {
          try (CudaBatch batch = stream.batch()) {
            spin.launch(stream, Duration.ofMillis(10));
            sequence.fold(stream, words, 100);
          }
          stream.synchronize();
          return Emulator.calls("cuGraphLaunch") > before;
        });
    words.verify();
  }

  @Test
  @OwnJvm(emulator = true)
  void idleStreamsGiveUpTheirChains() throws Exception {
    prepare();
    for (int i = 0; i < MOST_CHAINS; i++) {
      CudaStream idle = nonBlockingStream();
      for (int round = 0; round < 6; round++) {
        once(idle, () -> sequence.fold(idle, words, 8));
      }
    }
    long before = Emulator.calls("cuGraphLaunch");
    assertEventually(
        "a new stream launches a graph",
        () -> {
          once(stream, () -> sequence.fold(stream, words, 8));
          return Emulator.calls("cuGraphLaunch") > before;
        });
    words.verify();
  }

  @Test
  void aChainThatFilledAGlobalIsNotUsedAfterTheUnload() throws Exception {
    try (CudaModule module = Kernels.load(device, "contract")) {
      CudaBuffer global = module.getGlobal("counter").asBuffer();
      repeat(stream, () -> fillEightTimes(global, 1));
    }
    long before = Emulator.staleUses();
    CudaBuffer ordinary = buffer(4);
    repeat(stream, () -> fillEightTimes(ordinary, 2));
    assertEquals(List.of(before, 2L), List.of(Emulator.staleUses(), (long) intsOf(ordinary)[0]));
  }

  @Test
  @OwnJvm(emulator = true)
  void chainsThatTheDriverWillNotRewriteAreSeldomRebuilt() throws Exception {
    prepare();
    CudaBuffer target = buffer(4);
    long before = Emulator.calls("cuGraphInstantiateWithFlags");
    Emulator.failEveryCall("cuGraphExecMemsetNodeSetParams", RAW_OPERATING_SYSTEM);
    for (int round = 1; round <= 600; round++) {
      int value = round;
      once(stream, () -> fillEightTimes(target, value));
    }
    long built = Emulator.calls("cuGraphInstantiateWithFlags") - before;
    assertTrue(built > 0 && built < 20, built + " chains were built");
    assertEquals(600, intsOf(target)[0]);
  }

  private void fillEightTimes(CudaBuffer target, int value) throws CudaException {
    for (int i = 0; i < 8; i++) {
      target.fillIntAsync(value, 1, stream);
    }
  }
}
