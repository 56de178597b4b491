package com.ibm.cuda.extensions;

import static com.ibm.cuda.support.CudaAssertions.assertEventually;
import static java.util.stream.Collectors.toList;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;

import com.ibm.cuda.CudaBatch;
import com.ibm.cuda.CudaError;
import com.ibm.cuda.CudaEvent;
import com.ibm.cuda.CudaStream;
import com.ibm.cuda.support.Emulator;
import com.ibm.cuda.support.Hold;
import com.ibm.cuda.support.NeedsEmulator;
import com.ibm.cuda.support.NeedsQueue;
import com.ibm.cuda.support.OwnJvm;
import com.ibm.cuda.support.Spin;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;

/** The queue neither holds work back nor makes anything wait, and rests when there is none. */
@SuppressWarnings("try")
class QueueProgressTest extends QueueingTest {
  @Test
  @NeedsEmulator
  void workRunsThoughTheProgramNeverCallsAgain() throws Exception {
    for (CudaStream target : everyKindOfStream()) {
      for (int launches : new int[] {1, 2, FEW, 100}) {
        try (CudaBatch batch = open(target)) {
          assertRunsUnasked(target, launches);
        }
        assertRunsUnasked(target, launches);
      }
    }
    words.verify();
  }

  private void assertRunsUnasked(CudaStream target, int launches) throws Exception {
    long expected = Emulator.kernelsRun() + launches;
    sequence.fold(target, words, launches);
    assertEventually(launches + " launches have run", () -> Emulator.kernelsRun() >= expected);
    device.synchronize();
  }

  @Test
  void aKernelInAnIdleBatchRunsWhileTheHostSleeps() throws Exception {
    Spin spin = new Spin();
    assertEventually(
        "the kernel has ended before anything asks",
        () -> {
          try (CudaBatch batch = stream.batch()) {
            sequence.fold(stream, words, 3);
            spin.launch(stream, Duration.ofMillis(30));
            Thread.sleep(150);
            return stream.query() == CudaError.Success;
          } finally {
            stream.synchronize();
          }
        });
  }

  @Test
  @NeedsQueue
  @EnabledOnOs(OS.LINUX)
  @OwnJvm
  void theQueuesThreadSleepsAndThenEndsInAnIdleProcess() throws Exception {
    prepare();
    repeat(stream, () -> sequence.fold(stream, words, 50));
    assertQueueThreadRests();
    try (CudaBatch batch = stream.batch()) {
      sequence.fold(stream, words, FEW);
      assertQueueThreadRests();
    }
    assertEventually("the thread has ended", () -> queueThreadActivity().isEmpty());
    repeat(stream, () -> sequence.fold(stream, words, 50));
    assertFalse(queueThreadActivity().isEmpty(), "no thread has taken its place");
    words.verify();
  }

  private static void assertQueueThreadRests() throws Exception {
    assertEventually(
        "the thread neither wakes nor runs",
        () -> {
          List<String> before = queueThreadActivity();
          assertFalse(before.isEmpty(), "there is no thread named ferrocuda-queue");
          Thread.sleep(500);
          return before.equals(queueThreadActivity())
              && before.stream().anyMatch(line -> line.contains("sleeping"));
        });
  }

  /** Returns the state and the counts of context switches that Linux reports for the thread. */
  private static List<String> queueThreadActivity() throws IOException {
    List<String> activity = new ArrayList<>();
    try (Stream<Path> tasks = Files.list(Path.of("/proc/self/task"))) {
      for (Path task : tasks.sorted().collect(toList())) {
        List<String> status;
        try {
          status = Files.readAllLines(task.resolve("status"));
        } catch (IOException ended) {
          continue;
        }
        if (status.contains("Name:\tferrocuda-queue")) {
          status.stream()
              .filter(line -> line.startsWith("State:") || line.contains("ctxt_switches"))
              .forEach(activity::add);
        }
      }
    }
    return activity;
  }

  @Test
  @Tag("overlap")
  void newRunsPassWorkThatNeverEndsOnAnotherStream() throws Exception {
    runPastAHold();
  }

  @Test
  @Tag("emulator")
  @OwnJvm(settings = "STALL_ON_INSTANTIATE=1")
  void noGraphIsBuiltWhileTheDeviceIsBusy() throws Exception {
    prepare();
    runPastAHold();
    repeat(stream, () -> sequence.fold(stream, words, 200));
    assertEquals(0, Emulator.busyInstantiations());
  }

  private void runPastAHold() throws Exception {
    CudaStream held = nonBlockingStream();
    CudaStream free = own(new CudaStream(device, CudaStream.FLAG_NON_BLOCKING, -1));
    Words behind = words();
    Words scratch = words();
    CudaEvent event = event();
    // The driver may load its own kernels for a first fill or copy, and wait to do so.
    once(free, () -> mixedRun(free, scratch, event));
    try (Hold hold = hold(held)) {
      for (int round = 0; round < 2 * ROUNDS; round++) {
        try (CudaBatch first = held.batch();
            CudaBatch second = free.batch()) {
          sequence.fold(held, behind, 8);
          sequence.fold(free, words, 30 + 40 * (round % 2));
          mixedRun(free, scratch, event);
        }
        free.synchronize();
      }
      assertEquals(CudaError.NotReady, held.query());
    }
    held.synchronize();
    behind.verify();
    words.verify();
  }
}
