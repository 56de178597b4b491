package com.ibm.cuda.extensions;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import com.ibm.cuda.CudaBatch;
import com.ibm.cuda.CudaBuffer;
import com.ibm.cuda.CudaDevice;
import com.ibm.cuda.CudaError;
import com.ibm.cuda.CudaException;
import com.ibm.cuda.CudaGraph;
import com.ibm.cuda.CudaKernel;
import com.ibm.cuda.CudaStream;
import com.ibm.cuda.support.Emulator;
import com.ibm.cuda.support.Hold;
import com.ibm.cuda.support.Kernels;
import com.ibm.cuda.support.NeedsEmulator;
import com.ibm.cuda.support.OtherLibrary;
import com.ibm.cuda.support.OwnJvm;
import com.ibm.cuda.support.Threads;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Recorded and recurring launches follow the stack limit and the cache configuration. */
@SuppressWarnings("try")
class ChangedSettingsTest extends QueueingTest {
  private static final int SMALL_STACK = 1024;
  private static final int LARGE_STACK = 16_384;
  private static final int SHALLOW = 2;
  private static final int DEEP = 100;
  private static final int LAUNCHES = 20;
  private static final int RAW_PREFER_NONE = 0;
  private static final int RAW_PREFER_SHARED = 1;
  private static final int RAW_PREFER_L1 = 2;
  private static final int RAW_PREFER_EQUAL = 3;

  private CudaKernel descend;
  private CudaBuffer depth;

  /** Returns the ways in which the stack limit grows. */
  private List<Threads.Task> prepareRecursion() throws CudaException {
    prepare();
    descend = Kernels.shared("stack", "descend");
    depth = buffer(4);
    OtherLibrary other = OtherLibrary.load();
    CudaBuffer scratch = buffer(4);
    return List.of(
        () -> device.setLimit(CudaDevice.Limit.STACK_SIZE, LARGE_STACK),
        () -> other.setStackLimit(LARGE_STACK),
        () -> Kernels.shared("stack", "hoard").launch(ONE_THREAD, scratch, 1));
  }

  private void descend() throws CudaException {
    for (int i = 0; i < LAUNCHES; i++) {
      descend.launch(ONE_THREAD.withStream(stream), words.buffer, depth);
    }
  }

  private void runAtDepth(int frames, Threads.Task run) throws Exception {
    depth.fillInt(frames, 1);
    once(stream, run);
    words.expected[0] += LAUNCHES * frames * (frames + 1) / 2;
  }

  @Test
  @OwnJvm(options = OtherLibrary.JVM_OPTION)
  void aGraphGetsALargerStack() throws Exception {
    for (Threads.Task raise : prepareRecursion()) {
      device.setLimit(CudaDevice.Limit.STACK_SIZE, SMALL_STACK);
      CudaGraph graph = own(stream.record(this::descend));
      runAtDepth(SHALLOW, () -> graph.launch(stream));
      raise.run();
      runAtDepth(DEEP, () -> graph.launch(stream));
      words.verify();
    }
  }

  @Test
  @OwnJvm(options = OtherLibrary.JVM_OPTION)
  void aRecurringRunGetsALargerStack() throws Exception {
    for (Threads.Task raise : prepareRecursion()) {
      device.setLimit(CudaDevice.Limit.STACK_SIZE, SMALL_STACK);
      try (CudaBatch batch = stream.batch()) {
        for (int round = 0; round < ROUNDS; round++) {
          runAtDepth(SHALLOW, this::descend);
        }
        raise.run();
        for (int round = 0; round < 3; round++) {
          runAtDepth(DEEP, this::descend);
        }
      }
      words.verify();
    }
  }

  @Test
  @OwnJvm(options = OtherLibrary.JVM_OPTION)
  void queuedLaunchesKeepTheStackThatTheyWereMadeWith() throws Exception {
    prepareRecursion();
    for (int round = 0; round < 5; round++) {
      device.setLimit(CudaDevice.Limit.STACK_SIZE, LARGE_STACK);
      runAtDepth(
          DEEP,
          () -> {
            descend();
            device.setLimit(CudaDevice.Limit.STACK_SIZE, SMALL_STACK);
          });
    }
    words.verify();
  }

  @Test
  @Tag("emulator")
  @OwnJvm(emulator = true)
  void aGraphGetsANewCacheConfig() throws Exception {
    prepare();
    CudaGraph graph = own(stream.record(() -> sequence.fold(stream, words, 3)));
    assertFollowsTheCacheConfig(() -> graph.launch(stream));
  }

  @Test
  @Tag("emulator")
  @OwnJvm(emulator = true)
  void aRecurringRunGetsANewCacheConfig() throws Exception {
    prepare();
    assertFollowsTheCacheConfig(() -> sequence.fold(stream, words, 41));
  }

  private void assertFollowsTheCacheConfig(Threads.Task run) throws Exception {
    assertRunsWith(RAW_PREFER_NONE, run);
    device.setCacheConfig(CudaDevice.CacheConfig.PREFER_L1);
    assertRunsWith(RAW_PREFER_L1, run);
    sequence.fold.setCacheConfig(CudaDevice.CacheConfig.PREFER_SHARED);
    assertRunsWith(RAW_PREFER_SHARED, run);
    sequence.fold.setCacheConfig(CudaDevice.CacheConfig.PREFER_NONE);
    assertRunsWith(RAW_PREFER_L1, run);
    OtherLibrary.load().setCacheConfig(RAW_PREFER_EQUAL);
    assertRunsWith(RAW_PREFER_EQUAL, run);
  }

  private void assertRunsWith(int config, Threads.Task run) throws Exception {
    for (int round = 0; round < ROUNDS; round++) {
      once(stream, run);
      assertEquals(config, Emulator.latestCacheConfig(), "in round " + round);
    }
  }

  @Test
  @Tag("emulator")
  @OwnJvm(emulator = true)
  void queuedLaunchesKeepTheCacheConfigThatTheyWereMadeWith() throws Exception {
    prepare();
    assertRunsWith(
        RAW_PREFER_NONE,
        () -> {
          device.setCacheConfig(CudaDevice.CacheConfig.PREFER_NONE);
          sequence.fold(stream, words, FEW);
          device.setCacheConfig(CudaDevice.CacheConfig.PREFER_L1);
        });
    assertRunsWith(
        RAW_PREFER_EQUAL,
        () -> {
          sequence.fold.setCacheConfig(CudaDevice.CacheConfig.PREFER_EQUAL);
          sequence.fold(stream, words, FEW);
          sequence.fold.setCacheConfig(CudaDevice.CacheConfig.PREFER_SHARED);
        });
  }

  @Test
  @Tag("fault")
  @OwnJvm(options = OtherLibrary.JVM_OPTION)
  void queuedLaunchesKeepTheStackOfTheirCall() throws Exception {
    prepareRecursion();
    OtherLibrary other = OtherLibrary.load();
    for (int round = 0; round < ROUNDS; round++) {
      other.setStackLimit(LARGE_STACK);
      runAtDepth(
          DEEP,
          () -> {
            descend();
            other.setStackLimit(SMALL_STACK);
          });
    }
    words.verify();
  }

  @Test
  @NeedsEmulator
  void aRebuiltGraphWaitsOnlyForItsOwnLastRun() throws Exception {
    CudaStream first = nonBlockingStream();
    CudaStream second = nonBlockingStream();
    CudaKernel fold = new CudaKernel(own(Sequence.load(device)), "fold");
    CudaGraph graph = own(first.record(() -> fold.launch(ONE_THREAD, words.buffer, 1)));
    graph.launch(first);
    first.synchronize();
    fold.setCacheConfig(CudaDevice.CacheConfig.PREFER_L1);
    try (Hold hold = Hold.on(nonBlockingStream())) {
      graph.launch(second);
      second.synchronize();
    }
    try (Hold hold = Hold.on(second)) {
      graph.launch(second);
      fold.setCacheConfig(CudaDevice.CacheConfig.PREFER_SHARED);
      graph.launch(first);
      Thread.sleep(20);
      assertEquals(CudaError.NotReady, first.query());
    }
  }

  @Test
  @OwnJvm(options = OtherLibrary.JVM_OPTION)
  void aGraphGetsALargerStackWhileSeveralStreamsAreBusy() throws Exception {
    Threads.Task raiseFromOutside = prepareRecursion().get(1);
    CudaGraph graph = own(stream.record(this::descend));
    runAtDepth(SHALLOW, () -> graph.launch(stream));
    raiseFromOutside.run();
    depth.fillInt(DEEP, 1);
    buffer(4).fillIntAsync(0, 1, stream());
    buffer(4).fillIntAsync(0, 1, stream());
    runAtDepth(DEEP, () -> graph.launch(stream));
    words.verify();
  }

  @Test
  @NeedsEmulator
  void severalBusyStreamsSeldomAskForTheSettings() throws Exception {
    List<CudaStream> streams = List.of(nonBlockingStream(), nonBlockingStream());
    List<Words> targets = List.of(words(), words());
    long before = Emulator.calls("cuCtxGetLimit");
    long start = System.nanoTime();
    for (int round = 0; round < 300; round++) {
      for (int i = 0; i < 2; i++) {
        try (CudaBatch batch = streams.get(i).batch()) {
          sequence.fold(streams.get(i), targets.get(i), 8);
        }
      }
    }
    long milliseconds = (System.nanoTime() - start) / 1_000_000;
    long calls = Emulator.calls("cuCtxGetLimit") - before;
    assertTrue(calls < 20 + milliseconds, calls + " calls in " + milliseconds + " ms");
    device.synchronize();
    targets.get(0).verify();
  }
}
