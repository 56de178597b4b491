package com.ibm.cuda.extensions;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import com.ibm.cuda.CudaBatch;
import com.ibm.cuda.CudaBuffer;
import com.ibm.cuda.CudaDevice;
import com.ibm.cuda.CudaException;
import com.ibm.cuda.CudaGraph;
import com.ibm.cuda.CudaGrid;
import com.ibm.cuda.CudaKernel;
import com.ibm.cuda.CudaStream;
import com.ibm.cuda.CudaStruct;
import com.ibm.cuda.support.Hold;
import com.ibm.cuda.support.Kernels;
import com.ibm.cuda.support.NeedsTwoDevices;
import com.ibm.cuda.support.Threads;
import java.nio.IntBuffer;
import java.util.Arrays;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** A stream's memory moves to any other stream that uses it, behind its earlier work. */
@SuppressWarnings("try")
class StreamMemoryMoveTest extends StreamMemoryFixture {
  /** Runs a use of a word that must see it as 5, while the work that makes it so is held back. */
  private void whileFiveIsDue(CudaStream owner, CudaBuffer word, Threads.Task use)
      throws Exception {
    try (Hold hold = hold(owner)) {
      fold(owner, word, 5);
      use.run();
      letUnheldWorkRun();
    }
  }

  @Test
  @Tag("overlap")
  void aLaunchMovesIt() throws Exception {
    for (CudaStream other : Arrays.asList(nonBlockingStream(), stream, null)) {
      CudaStream owner = nonBlockingStream();
      CudaBuffer word = zero(owner);
      whileFiveIsDue(owner, word, () -> fold(other, word, 1));
      assertEquals(5 * 31 + 1, first(word));
    }
  }

  @Test
  @Tag("overlap")
  void aLaunchOnASliceMovesAllOfItBeforeItIsEvenAllocated() throws Exception {
    CudaStream owner = nonBlockingStream();
    CudaStream other = nonBlockingStream();
    CudaBuffer pair;
    try (Hold hold = hold(owner)) {
      pair = memory(owner, 8);
      pair.atOffset(4).fillIntAsync(2, 1, other);
      fold(other, pair.atOffset(4), 1);
      pair.fillInt(7, 1);
      letUnheldWorkRun();
    }
    assertArrayEquals(new int[] {7, 2 * 31 + 1}, intsOf(pair));
  }

  @Test
  @Tag("overlap")
  void aPointerInAStructMovesIt() throws Exception {
    CudaKernel echo = Kernels.shared("struct_echo", "echoMixed");
    CudaStream owner = nonBlockingStream();
    CudaStream other = nonBlockingStream();
    CudaBuffer word = zero(owner);
    long[] slots = new long[12];
    CudaBuffer out = memory(other, 8L * slots.length);
    CudaStruct.Builder mixed = CudaStruct.builder();
    List.<Object>of((byte) 0, 0.0, (short) 0, 0, false, 0L, 'a', 0f, word, (byte) 0)
        .forEach(mixed::add);
    Threads.Task launch =
        () -> echo.launch(ONE_THREAD.withStream(other), out, (byte) 0, mixed.build(), (short) 0);
    launch.run();
    other.synchronize();
    whileFiveIsDue(owner, word, launch);
    out.copyTo(slots);
    assertEquals(5, slots[9]);
  }

  @Test
  @Tag("overlap")
  void writingOnAnotherStreamMovesIt() throws Exception {
    CudaStream owner = nonBlockingStream();
    CudaStream other = nonBlockingStream();
    CudaBuffer word = zero(owner);
    IntBuffer pinned = pinnedWords().put(0, 8).limit(1);
    CudaBuffer source = bufferOf(new byte[] {8, 0, 0, 0});
    device.synchronize();
    List<Threads.Task> writes =
        List.of(
            () -> word.fillIntAsync(8, 1, other),
            () -> word.copyFromAsync(pinned, other),
            () -> word.copyFromAsync(source, 0, 4, other),
            () -> word.on(other).fillInt(8, 1));
    for (Threads.Task write : writes) {
      whileFiveIsDue(owner, word, write);
      assertEquals(8, first(word));
    }
  }

  @Test
  @Tag("overlap")
  void readingOnAnotherStreamMovesIt() throws Exception {
    CudaStream owner = nonBlockingStream();
    CudaStream other = nonBlockingStream();
    CudaBuffer word = zero(owner);
    CudaBuffer target = zero(other);
    IntBuffer pinned = pinnedWords().limit(1);
    List<Threads.Task> reads =
        List.of(
            () -> target.copyFrom(word, 0, 4),
            () -> words.buffer.copyFrom(word, 0, 4),
            () -> words.buffer.atOffset(4).copyFromAsync(word, 0, 4, other),
            () -> word.copyToAsync(pinned, other));
    for (Threads.Task read : reads) {
      word.fillIntAsync(0, 1, owner);
      whileFiveIsDue(owner, word, read);
    }
    device.synchronize();
    int[] plain = intsOf(words.buffer);
    assertEquals(List.of(5, 5, 5, 5), List.of(first(target), plain[0], plain[1], pinned.get(0)));
  }

  @Test
  @Tag("overlap")
  void aReplayMovesIt() throws Exception {
    CudaStream owner = nonBlockingStream();
    CudaStream other = nonBlockingStream();
    CudaBuffer word = zero(owner);
    CudaGraph graph = own(other.record(() -> fold(other, word, 0)));
    graph.launch(other);
    other.synchronize();
    whileFiveIsDue(owner, word, () -> graph.launch(other));
    assertEquals(5 * 31, first(word));
  }

  @Test
  @Tag("overlap")
  void itsOwnCopiesAndItsCloseFollowTheNewStream() throws Exception {
    CudaStream owner = nonBlockingStream();
    CudaStream other = nonBlockingStream();
    CudaBuffer word = zero(owner);
    CudaBuffer result = zero(other);
    race(other, () -> fold(other, word, 2), () -> assertEquals(2, first(word)));
    try (Hold hold = hold(owner)) {
      word.copyFrom(new int[] {3});
      assertEquals(3, first(word));
    }
    try (Hold hold = hold(other)) {
      result.copyFrom(word, 0, 4);
      word.close();
      assertEquals(0, first(zero(owner)));
    }
    assertEquals(3, first(result));
  }

  @Test
  void queuedWorkOnBothStreamsKeepsItsOrder() throws CudaException {
    CudaStream[] streams = {nonBlockingStream(), nonBlockingStream(), stream, null};
    CudaBuffer word = zero(streams[0]);
    int expected = 0;
    try (CudaBatch one = streams[0].batch();
        CudaBatch two = streams[1].batch()) {
      for (int turn = 0; turn < 200; turn++) {
        CudaStream target = streams[random.nextInt(streams.length)];
        for (int value = random.nextInt(10); value >= 0; value--) {
          fold(target, word, value);
          expected = expected * 31 + value;
        }
      }
    }
    assertEquals(expected, first(word));
  }

  @Test
  void threadsPassBuffersBetweenTheirStreamsWithoutLosingAnUpdate() throws CudaException {
    int threads = 6;
    int turns = 300;
    CudaKernel mix = Kernels.shared("sequence", "mix");
    List<CudaBuffer> counters = List.of(zero(stream), zero(stream), zero(stream));
    List<CudaBuffer> sinks = List.of(zero(stream), zero(stream));
    Threads.together(
        threads,
        index -> {
          CudaStream mine = index == 0 ? null : index == 1 ? stream() : nonBlockingStream();
          CudaGrid grid = ONE_THREAD.withStream(mine);
          for (int turn = 0; turn < turns; turn++) {
            // Every update is the same, so their order does not matter, but their number does.
            fold(mine, counters.get((index + turn) % 3), 1);
            // Two buffers in one call, which neighbouring threads name in opposite orders.
            mix.launch(grid, sinks.get(index % 2), sinks.get(1 - index % 2), 0, 1);
            sinks.get(turn % 2).copyFrom(sinks.get(1 - turn % 2), 0, 4);
            if (turn % 50 == index) {
              assertEquals(0, first(sinks.get(0)));
            }
          }
        });
    int expected = 0;
    for (int update = 0; update < threads * turns / 3; update++) {
      expected = expected * 31 + 1;
    }
    for (CudaBuffer counter : counters) {
      assertEquals(expected, first(counter));
    }
  }

  @Test
  @NeedsTwoDevices
  @Tag("overlap")
  void aPeerCopyMovesItToAnotherDevicesStream() throws Exception {
    CudaStream owner = nonBlockingStream();
    CudaStream remote = own(new CudaStream(new CudaDevice(1), CudaStream.FLAG_NON_BLOCKING, 0));
    CudaBuffer word = zero(owner);
    CudaBuffer target = zero(remote);
    whileFiveIsDue(owner, word, () -> target.copyFrom(word, 0, 4));
    assertEquals(5, first(target));
    race(remote, () -> target.copyFrom(word, 0, 4), () -> word.copyFrom(new int[] {6}));
    assertEquals(List.of(5, 6), List.of(first(target), first(word)));
    try (Hold hold = hold(remote)) {
      target.copyFrom(word, 0, 4);
      word.close();
      assertEquals(0, first(zero(owner)));
    }
    assertEquals(6, first(target));
  }

  @Test
  @NeedsTwoDevices
  @Tag("overlap")
  void aPeersKernelReachesItWhetherAccessOrMemoryCameFirst() throws Exception {
    CudaDevice peer = new CudaDevice(1);
    assumeTrue(peer.canAccessPeer(device));
    CudaKernel fold = new Sequence(own(Sequence.load(peer))).fold;
    CudaStream owner = nonBlockingStream();
    CudaStream remote = own(new CudaStream(peer, CudaStream.FLAG_NON_BLOCKING, 0));
    CudaGrid grid = ONE_THREAD.withStream(remote);
    fold.launch(grid, zero(remote), 0);
    remote.synchronize();
    CudaBuffer before = zero(owner);
    peer.enablePeerAccess(device);
    own(() -> peer.disablePeerAccess(device));
    for (CudaBuffer word : List.of(before, zero(owner))) {
      whileFiveIsDue(owner, word, () -> fold.launch(grid, word, 1));
      assertEquals(5 * 31 + 1, first(word));
    }
  }
}
