package com.ibm.cuda.extensions;

import static com.ibm.cuda.support.CudaAssertions.assertClosed;
import static com.ibm.cuda.support.CudaAssertions.assertCode;
import static com.ibm.cuda.support.CudaAssertions.assertEventually;
import static com.ibm.cuda.support.CudaAssertions.assertMentions;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import com.ibm.cuda.CudaBuffer;
import com.ibm.cuda.CudaDevice;
import com.ibm.cuda.CudaError;
import com.ibm.cuda.CudaEvent;
import com.ibm.cuda.CudaException;
import com.ibm.cuda.CudaGrid;
import com.ibm.cuda.CudaKernel;
import com.ibm.cuda.CudaModule;
import com.ibm.cuda.CudaStream;
import com.ibm.cuda.support.Emulator;
import com.ibm.cuda.support.Jvm;
import com.ibm.cuda.support.Kernels;
import com.ibm.cuda.support.NeedsQueue;
import com.ibm.cuda.support.OwnJvm;
import com.ibm.cuda.support.Threads;
import java.nio.IntBuffer;
import java.util.Arrays;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.function.Executable;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** No thread is told of success for work that the driver has refused. */
@Tag("emulator")
@SuppressWarnings("try")
class RefusedLaunchTest extends QueueingTest {
  private static final String DOOMED = "paint";

  private CudaEvent event;
  private CudaStream alone;
  private CudaModule module;

  @Test
  @OwnJvm(emulator = true)
  void aLaunchThatMightBeRefusedThrowsAtItsCallAndHarmsNothing() throws Exception {
    prepare();
    Words scratch = words();
    CudaKernel hoard = Kernels.shared("stack", "hoard");
    CudaKernel place = Kernels.shared("clusters", "place");
    CudaKernel placeInPairs = Kernels.shared("clusters", "placeInPairs");
    CudaGrid one = ONE_THREAD.withStream(stream);
    CudaGrid two = new CudaGrid(2, 1, stream);

    assertRefusedAtOnce(DOOMED, () -> sequence.paint.launch(one, scratch.buffer, 1, 1));
    sequence.paint.launch(one, scratch.buffer, 1, 1);
    assertRefusedAtOnce(
        DOOMED, () -> sequence.paint.launch(one.cooperative(), scratch.buffer, 1, 1));

    place.launch(two, scratch.buffer);
    assertRefusedAtOnce("place", () -> place.launch(two.withCluster(2), scratch.buffer));
    placeInPairs.launch(two, scratch.buffer);
    assertRefusedAtOnce("placeInPairs", () -> placeInPairs.launch(two, scratch.buffer));

    hoard.launch(one, scratch.buffer, 1);
    device.setLimit(CudaDevice.Limit.STACK_SIZE, 1024);
    assertRefusedAtOnce("hoard", () -> hoard.launch(one, scratch.buffer, 1));
  }

  private void assertRefusedAtOnce(String kernel, Executable launch) throws Exception {
    Emulator.refuseKernel(kernel, RAW_OPERATING_SYSTEM);
    for (int round = 0; round < 5; round++) {
      once(
          stream,
          () -> {
            sequence.fold(stream, words, 3 + random.nextInt(4));
            assertFalse(assertCode(CudaError.OperatingSystem, launch).isFatal(), kernel);
            sequence.fold(stream, words, 3);
          });
    }
    Emulator.disarm();
    words.verify();
  }

  @Test
  @NeedsQueue
  @OwnJvm(emulator = true)
  void aQueuedLaunchThatIsRefusedFailsEveryWaitOnEveryThread() throws Exception {
    List<Threads.Task> waits =
        List.of(
            () -> stream.synchronize(),
            device::synchronize,
            () -> words.verify(),
            () -> await(stream.whenDone()),
            () -> {
              event.record(stream);
              event.synchronize();
            },
            () -> {
              event.record(device);
              await(event.whenDone());
            },
            () -> {
              sequence.fold(stream, words, 1);
              stream.synchronize();
            },
            () -> words.close());
    for (Threads.Task wait : waits) {
      for (boolean elsewhere : List.of(false, true)) {
        queueADoomedLaunch(elsewhere);
        if (elsewhere) {
          Threads.join(Threads.start(() -> assertDead(wait::run)));
        } else {
          assertDead(wait::run);
        }
        // The driver would now take the launch, and the error has been seen once.
        Emulator.disarm();
        assertDead(stream::synchronize);
        Emulator.resetDevice(0);
      }
    }
  }

  @Test
  @NeedsQueue
  @OwnJvm(emulator = true)
  void afterThatTheDeviceIsDeadUntilItIsReset() throws Exception {
    Words remote = new Words(new CudaDevice(1), WORDS);
    IntBuffer pinned = pinnedWords();
    queueADoomedLaunch(false);
    assertEventually("the stream has an answer", () -> stream.query() != CudaError.NotReady);
    Emulator.disarm();

    Threads.together(
        2,
        index -> {
          assertEquals(CudaError.OperatingSystem, stream.query());
          assertEquals(CudaError.OperatingSystem, alone.query());
          assertEquals(CudaError.OperatingSystem, event.query());
          assertDead(
              alone::synchronize,
              () -> await(alone.whenDone()),
              () -> sequence.fold(alone, words, 1),
              () -> words.buffer.fillInt(0, 1),
              () -> words.buffer.copyFrom(new int[1]),
              () -> words.buffer.copyToAsync(pinned.duplicate(), alone),
              () -> remote.buffer.copyFrom(words.buffer, 0, 4),
              () -> event.record(alone),
              () -> new CudaBuffer(device, 4),
              () -> new CudaStream(device));
        });
    remote.verify();
    for (AutoCloseable resource : List.of(words, stream, event, module)) {
      assertDead(resource::close);
      resource.close();
    }
    assertClosed(words::verify, stream::synchronize, event::synchronize);

    Emulator.resetDevice(0);
    prepare();
    repeat(stream, () -> sequence.fold(stream, words, 20));
    words.verify();
  }

  /** Makes new objects, and leaves a launch in an open batch that the driver is going to refuse. */
  private void queueADoomedLaunch(boolean recurring) throws Exception {
    assertEventually(
        "the launch is queued",
        () -> {
          prepare();
          event = event();
          alone = nonBlockingStream();
          module = own(Sequence.load(device));
          // The launch that completes a group is submitted by its own call, so the length varies.
          int launches = 10 + random.nextInt(5);
          Threads.Task run =
              () -> {
                sequence.fold(stream, words, launches);
                sequence.paint.launch(ONE_THREAD.withStream(stream), words.buffer, 1, WORDS);
                Arrays.fill(words.expected, 1);
              };
          for (int round = 0; round < (recurring ? ROUNDS : 1); round++) {
            once(stream, run);
          }
          Emulator.refuseKernel(DOOMED, RAW_OPERATING_SYSTEM);
          own(stream.batch());
          try {
            run.run();
            return true;
          } catch (CudaException notQueued) {
            Emulator.disarm();
            if (notQueued.isFatal()) {
              Emulator.resetDevice(0);
            }
            return false;
          }
        });
  }

  private static void assertDead(Executable... calls) {
    for (int i = 0; i < calls.length; i++) {
      CudaException thrown = assertThrows(CudaException.class, calls[i], "call " + i);
      assertTrue(thrown.isFatal(), thrown::getMessage);
      assertMentions(thrown, DOOMED);
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"cuMemsetD32Async", "cuMemcpyDtoDAsync_v2", "cuEventRecord"})
  void otherWorkThatIsRefusedIsReportedToo(String symbol) throws Exception {
    Jvm.method(RefusedLaunchTest.class, "refuseOtherWork", symbol).onEmulator().succeeds();
  }

  void refuseOtherWork(String symbol) throws CudaException {
    prepare();
    Words scratch = words();
    event = event();
    Emulator.failEveryCall(symbol, RAW_OPERATING_SYSTEM);
    assertCode(
        CudaError.OperatingSystem, () -> once(stream, () -> mixedRun(stream, scratch, event)));
  }

  @ParameterizedTest
  @NeedsQueue
  @ValueSource(
      strings = {
        "cuGraphAddKernelNode",
        "cuGraphInstantiateWithFlags",
        "cuGraphExecKernelNodeSetParams",
        "cuGraphExecMemsetNodeSetParams",
        "cuGraphLaunch"
      })
  void whenAGraphFailsTheSameWorkGoesPlainly(String symbol) throws Exception {
    Jvm.method(RefusedLaunchTest.class, "failGraphs", symbol).onEmulator().succeeds();
  }

  /** Two threads may each rewrite half of such a run's graph, and either half can fail. */
  @Test
  @OwnJvm(emulator = true)
  void launchesWithNoPatternRunOnceEachWhicheverGraphCallFails() throws Exception {
    prepare();
    repeat(stream, () -> sequence.run(random, stream, words, 150));
    for (String symbol : List.of("cuGraphExecKernelNodeSetParams", "cuGraphLaunch")) {
      for (int skip = 0; skip < 6; skip++) {
        Emulator.failCall(
            symbol, symbol.endsWith("Launch") ? skip : 20L * skip, RAW_OPERATING_SYSTEM);
        repeat(stream, () -> sequence.run(random, stream, words, 150));
        Emulator.disarm();
        words.verify();
      }
    }
  }

  void failGraphs(String symbol) throws Exception {
    prepare();
    Words scratch = words();
    event = event();
    assertEventually(
        symbol + " has failed",
        () -> {
          Emulator.failEveryCall(symbol, RAW_OPERATING_SYSTEM);
          repeat(
              stream,
              () -> {
                mixedRun(stream, scratch, event);
                for (int i = 0; i < 30; i++) {
                  sequence.launchFold(ONE_THREAD.withStream(stream), words, random.nextInt()).run();
                }
              });
          // With no launch among them, fills get the driver's own nodes.
          repeat(
              stream,
              () -> {
                for (int i = 0; i < 8; i++) {
                  scratch.fillAsync(random.nextInt(), stream);
                }
              });
          words.verify();
          scratch.verify();
          return Emulator.disarm() != null;
        });
    repeat(stream, () -> mixedRun(stream, scratch, event));
    words.verify();
  }
}
