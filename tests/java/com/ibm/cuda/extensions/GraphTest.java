package com.ibm.cuda.extensions;

import static com.ibm.cuda.support.CudaAssertions.assertClosed;
import static com.ibm.cuda.support.CudaAssertions.assertCode;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertNotNull;
import static org.junit.jupiter.api.Assertions.assertSame;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import com.ibm.cuda.CudaBatch;
import com.ibm.cuda.CudaBuffer;
import com.ibm.cuda.CudaDevice;
import com.ibm.cuda.CudaError;
import com.ibm.cuda.CudaEvent;
import com.ibm.cuda.CudaException;
import com.ibm.cuda.CudaFunction;
import com.ibm.cuda.CudaGraph;
import com.ibm.cuda.CudaGrid;
import com.ibm.cuda.CudaKernel;
import com.ibm.cuda.CudaModule;
import com.ibm.cuda.CudaStream;
import com.ibm.cuda.support.Emulator;
import com.ibm.cuda.support.NeedsEmulator;
import com.ibm.cuda.support.NeedsTwoDevices;
import com.ibm.cuda.support.Spin;
import com.ibm.cuda.support.Threads;
import java.nio.IntBuffer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.function.Executable;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Recording and replaying graphs. */
@SuppressWarnings("try")
class GraphTest extends SequenceTest {
  private final List<Runnable> effects = new ArrayList<>();

  @ParameterizedTest
  @ValueSource(ints = {0, 1, 2, 100, 1500})
  void runsNothingUntilReplayedAndThenEachTimeOnAnyStream(int launches) throws CudaException {
    CudaGraph graph = record(() -> launch(stream, launches));
    device.synchronize();
    words.verify();
    for (CudaStream target : Arrays.asList(stream, nonBlockingStream(), null)) {
      replay(graph, target);
      replay(graph, target);
      device.synchronize();
      words.verify();
    }
  }

  @Test
  void recordsInProgramOrderWhateverStreamIsNamed() throws CudaException {
    CudaStream other = nonBlockingStream();
    CudaGraph graph =
        record(
            () -> {
              launch(other, 5);
              launch(null, 5);
              launch(stream, 5);
            });
    other.close();
    replay(graph, stream);
    words.verify();
  }

  @Test
  void replaysCopiesWithWhatTheMemoryHoldsThen() throws CudaException {
    IntBuffer in = pinnedWords();
    IntBuffer out = pinnedWords();
    CudaBuffer first = buffer(words.buffer.getLength());
    CudaBuffer second = buffer(words.buffer.getLength());
    CudaGraph graph =
        record(
            () -> {
              first.copyFromAsync(in, stream);
              words.buffer.copyFromAsync(first, 0, first.getLength(), null);
              launch(stream, 5);
              second.copyFrom(words.buffer, 0, second.getLength());
              second.copyToAsync(out, stream);
            });
    assertFalse(in.hasRemaining() || out.hasRemaining());
    for (int round = 0; round < 3; round++) {
      words.expect(random.ints(WORDS).toArray());
      in.clear().put(words.expected);
      replay(graph, stream);
      stream.synchronize();
      words.verify(out);
    }
  }

  @Test
  void replaysFillsOfEachWidthAndSkipsEmptyWork() throws CudaException {
    IntBuffer pinned = pinnedWords();
    CudaBuffer target = words.buffer;
    CudaGraph graph =
        record(
            () -> {
              target.fillInt(0x11223344, 7);
              target.fillFloatAsync(1f, 5, stream);
              target.fillShortAsync((short) 0x8765, 7, stream);
              target.fillChar('a', 4);
              target.atOffset(1).fillByteAsync((byte) 0xEE, 2, null);
              target.fillIntAsync(9, 0, stream);
              target.copyFromAsync(pinned.limit(0), stream);
              target.copyFromAsync(target, 4, 4, stream);
            });
    words.verify();
    graph.launch(stream);
    words.expect(
        new int[] {
          0x00EEEE61, 0x00610061, 0x87658765, 0x3F808765, 0x3F800000, 0x11223344, 0x11223344, 0
        });
    words.verify();
  }

  @Test
  void keepsDroppedPinnedMemoryForItsReplays() throws Exception {
    words.expect(random.ints(WORDS).toArray());
    CudaGraph graph =
        record(() -> words.buffer.copyFromAsync(pinnedWords().put(words.expected).flip(), stream));
    collect();
    collect();
    for (int i = 0; i < 8; i++) {
      pinnedWords().put(new int[WORDS]);
    }
    graph.launch(stream);
    words.verify();
  }

  @Test
  void otherThreadsNeitherJoinNorSpoilARecording() throws CudaException {
    Threads.Task disturbance =
        () -> {
          try (Words theirs = new Words(device, WORDS)) {
            sequence.fold(stream, theirs, 3);
            try (CudaGraph own = stream.record(() -> theirs.fillAsync(5, stream))) {
              own.launch(stream);
            }
            sequence.fold(null, theirs, 3);
            stream.synchronize();
            device.synchronize();
            theirs.verify();
          }
        };
    CudaGraph graph =
        record(
            () -> {
              launch(stream, 5);
              Threads.join(Threads.start(disturbance));
              launch(stream, 5);
            });
    replay(graph, stream);
    words.verify();
  }

  @Test
  void replaysFromManyThreadsAtOnce() throws CudaException {
    CudaGraph graph = record(() -> launch(stream, 4));
    Threads.together(
        8,
        index -> {
          for (int i = 0; i < 25; i++) {
            graph.launch(stream);
          }
        });
    for (int i = 0; i < 8 * 25; i++) {
      effects.forEach(Runnable::run);
    }
    words.verify();
  }

  @Test
  void recordsAndReplaysInOrderInsideABatch() throws CudaException {
    try (CudaBatch batch = stream.batch()) {
      sequence.fold(stream, words, 10);
      CudaGraph graph = record(() -> launch(stream, 10));
      sequence.fold(stream, words, 11);
      replay(graph, stream);
      sequence.fold(stream, words, 12);
    }
    words.verify();
  }

  @Test
  void refusesWhatCannotBeRecordedAndLeavesItUndone() throws CudaException {
    CudaEvent event = event();
    CudaModule module = own(Sequence.load(device));
    CudaGraph empty = record(() -> {});
    IntBuffer pinned = pinnedWords();
    CudaGraph graph =
        record(
            () -> {
              launch(stream, 3);
              assertClosed(
                  () -> words.buffer.copyFrom(new int[] {1}),
                  () -> words.buffer.copyTo(new int[1]),
                  () -> words.buffer.copyTo(pinned),
                  stream::synchronize,
                  device::synchronize,
                  event::synchronize,
                  () -> event.record(stream),
                  () -> stream.waitFor(event),
                  () -> stream.addCallback(() -> {}),
                  () -> device.addCallback(() -> {}),
                  stream::batch,
                  device::batch,
                  () -> stream.record(() -> {}),
                  () -> empty.launch(stream),
                  words.buffer::close,
                  stream::close,
                  event::close,
                  module::unload);
              launch(stream, 3);
            });
    assertNotNull(module.getFunction("fold"));
    event.record(stream);
    replay(graph, stream);
    words.verify();
  }

  @Test
  void checksLaunchesAsTheyAreRecorded() throws CudaException {
    CudaGrid tooWide = new CudaGrid(1, 4096);
    CudaGraph graph =
        record(
            () -> {
              assertRefused(() -> sequence.fold.launch(ONE_THREAD, words.buffer, 1f));
              assertCode(CudaError.InvalidValue, () -> sequence.launchFold(tooWide, words, 1));
              launch(stream, 2);
            });
    replay(graph, stream);
    words.verify();
  }

  @Test
  void allocationLoadingAndAttributeReadsJustRun() throws CudaException {
    CudaGraph graph =
        record(
            () -> {
              assertEquals(32, device.getAttribute(CudaDevice.ATTRIBUTE_WARP_SIZE));
              CudaBuffer scratch = buffer(words.buffer.getLength());
              CudaKernel paint = new Sequence(own(Sequence.load(device))).paint;
              assertTrue(paint.getAttribute(CudaFunction.ATTRIBUTE_MAX_THREADS_PER_BLOCK) > 0);
              paint.launch(paint.gridFor(WORDS), scratch, 7, WORDS);
              words.buffer.copyFromAsync(scratch, 0, scratch.getLength(), stream);
            });
    graph.launch(stream);
    Arrays.fill(words.expected, 7);
    words.verify();
  }

  @Test
  void whatTheBodyThrowsEndsTheRecording() throws CudaException {
    CudaException thrown = new CudaException(CudaError.Unknown);
    CudaGraph.Recording body =
        () -> {
          launch(stream, 3);
          throw thrown;
        };
    assertSame(thrown, assertThrows(CudaException.class, () -> stream.record(body)));
    assertClosed(() -> stream.record(stream::synchronize));
    assertThrows(NullPointerException.class, () -> stream.record(null));
    sequence.fold(stream, words, 3);
    words.verify();
  }

  @Test
  void refusesToReplayOnceSomethingItUsesIsClosed() throws CudaException {
    IntBuffer pinned = pinnedWords();
    CudaBuffer gone = buffer(64);
    CudaBuffer view = buffer(64).atOffset(4);
    CudaModule module = own(Sequence.load(device));
    CudaKernel fold = new Sequence(module).fold;
    List<CudaGraph.Recording> uses =
        List.of(
            () -> sequence.fold.launch(ONE_THREAD, gone, 1),
            () -> sequence.fold.launch(ONE_THREAD, gone.atOffset(4), 1),
            () -> sequence.fold.launch(ONE_THREAD, view, 1),
            () -> fold.launch(ONE_THREAD, words.buffer, 1),
            () -> gone.fillIntAsync(1, 1, stream),
            () -> gone.copyFromAsync(pinned.clear(), stream),
            () -> gone.copyToAsync(pinned.clear(), stream),
            () -> words.buffer.copyFromAsync(gone, 0, 4, stream));
    List<CudaGraph> graphs = new ArrayList<>();
    for (CudaGraph.Recording use : uses) {
      graphs.add(
          record(
              () -> {
                launch(stream, 1);
                use.run();
              }));
    }
    gone.close();
    view.close();
    module.unload();
    buffer(64);
    assertClosed(
        graphs.stream()
            .<Executable>map(graph -> () -> graph.launch(stream))
            .toArray(Executable[]::new));
    words.verify();
  }

  @Test
  void aReplayInFlightSurvivesClose() throws Exception {
    CudaGraph graph = record(() -> launch(stream, 10));
    replay(graph, stream);
    new Spin().launch(stream, Duration.ofMillis(20));
    replay(graph, stream);
    graph.close();
    graph.close();
    assertClosed(() -> graph.launch(stream));
    words.verify();
  }

  @Test
  void outlivesItsStreamButRefusesAClosedOne() throws CudaException {
    CudaGraph graph = record(() -> launch(stream, 3));
    stream.close();
    assertClosed(() -> graph.launch(stream), () -> stream.record(() -> {}));
    replay(graph, null);
    words.verify();
  }

  @Test
  @NeedsTwoDevices
  void refusesWorkForAnotherDevice() throws CudaException {
    Words remote = own(new Words(new CudaDevice(1), WORDS));
    assertClosed(() -> stream.record(() -> remote.buffer.fillIntAsync(1, WORDS, null)));
    remote.verify();
  }

  @Test
  @NeedsEmulator
  void aReplayIsOneDriverLaunchAndCloseReleasesTheGraph() throws CudaException {
    long execs = Emulator.live("graphExecs");
    long graphs = Emulator.live("graphs");
    long before = submissions();
    try (CudaGraph graph = record(() -> launch(stream, 100))) {
      replay(graph, stream);
      assertEquals(1, submissions() - before);
    }
    words.verify();
    assertEquals(execs, Emulator.live("graphExecs"));
    assertEquals(graphs, Emulator.live("graphs"));
  }

  private CudaGraph record(CudaGraph.Recording body) throws CudaException {
    return own(stream.record(body));
  }

  private void launch(CudaStream named, int launches) throws CudaException {
    for (int i = 0; i < launches; i++) {
      effects.add(sequence.launchAny(random, named, words, words));
    }
  }

  private void replay(CudaGraph graph, CudaStream target) throws CudaException {
    graph.launch(target);
    effects.forEach(Runnable::run);
  }
}
