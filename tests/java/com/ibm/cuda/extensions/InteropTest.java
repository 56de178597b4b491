package com.ibm.cuda.extensions;

import static com.ibm.cuda.support.CudaAssertions.assertClosed;
import static com.ibm.cuda.support.CudaAssertions.assertMentions;
import static org.junit.jupiter.api.Assertions.assertDoesNotThrow;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNotEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import com.ibm.cuda.CudaBatch;
import com.ibm.cuda.CudaBuffer;
import com.ibm.cuda.CudaException;
import com.ibm.cuda.CudaModule;
import com.ibm.cuda.CudaStream;
import com.ibm.cuda.support.Kernels;
import com.ibm.cuda.support.NeedsQueue;
import com.ibm.cuda.support.OtherLibrary;
import com.ibm.cuda.support.OwnJvm;
import com.ibm.cuda.support.Queueing;
import com.ibm.cuda.support.Spin;
import com.ibm.cuda.support.Threads;
import java.nio.IntBuffer;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.Callable;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Raw addresses and handles, with which another library can see the device behind the queue. */
@SuppressWarnings("try")
class InteropTest extends QueueingTest {
  @Test
  void aWrappedAddressIsAViewThatOwnsNothing() throws CudaException {
    long address = words.buffer.getAddress();
    assertEquals(address + 12, words.buffer.atOffset(12).getAddress());

    CudaBuffer wrapped = CudaBuffer.wrap(device, address + 4, 8);
    assertEquals(8, wrapped.getLength());
    assertEquals(address + 8, wrapped.atOffset(4).getAddress());
    wrapped.copyFrom(new int[] {1, 2});
    sequence.fold.launch(ONE_THREAD, wrapped.atOffset(4), 5);
    assertThrows(IndexOutOfBoundsException.class, () -> wrapped.fillInt(0, 3));
    wrapped.close();
    assertClosed(wrapped::getAddress, () -> intsOf(wrapped));

    CudaBuffer.wrap(device, address, words.buffer.getLength()).close();
    words();
    assertTrue(device.getFreeMemory() > 0);
    words.expected[1] = 1;
    words.expected[2] = 2 * 31 + 5;
    words.verify();
    assertRefused(() -> CudaBuffer.wrap(device, address, -1));
  }

  @Test
  void aWrappedHandleIsTheSameStreamAndOwnsNothing() throws CudaException {
    stream = nonBlockingStream();
    try (CudaBatch batch = stream.batch()) {
      sequence.run(random, stream, words, 9);
      CudaStream wrapped = CudaStream.wrap(device, stream.getHandle());
      assertEquals(stream.getHandle(), wrapped.getHandle());
      assertEquals(CudaStream.FLAG_NON_BLOCKING, wrapped.getFlags());
      try (CudaBatch wrappedBatch = wrapped.batch()) {
        for (int turn = 0; turn < 6; turn++) {
          sequence.run(random, turn % 2 == 0 ? wrapped : stream, words, 9);
        }
      }
      wrapped.close();
      assertClosed(wrapped::getHandle, wrapped::synchronize);
      sequence.run(random, stream, words, 9);
    }
    stream.synchronize();
    words.verify();
  }

  @Test
  void thePerThreadStreamIsRefused() {
    assertMentions(
        assertThrows(IllegalArgumentException.class, () -> CudaStream.wrap(device, 2)),
        "per-thread");
  }

  @ParameterizedTest
  @ValueSource(longs = {0, 1})
  void theDefaultStreamsHandlesMeanOneStreamOnEveryThread(long handle) throws CudaException {
    Spin spin = new Spin();
    IntBuffer pinned = pinnedWords();
    try (CudaStream wrapped = CudaStream.wrap(device, handle)) {
      spin.launch(wrapped, Duration.ofMillis(20));
      sequence.fold(wrapped, words, FEW);
      words.buffer.copyToAsync(pinned, wrapped);
      Threads.join(Threads.start(wrapped::synchronize));
      words.verify(pinned);
    }
  }

  @Test
  @OwnJvm(options = OtherLibrary.JVM_OPTION)
  void anotherLibraryOnTheDefaultStreamKeepsItsPlaceAmongOurLaunches() throws Exception {
    prepare();
    OtherLibrary other = OtherLibrary.load();
    for (CudaStream target : Arrays.asList(stream, null)) {
      repeat(target, () -> sequence.fold(target, words, FEW));
      try (Words ours = new Words(device, 1)) {
        takeTurns(other, target, ours.buffer, ours.buffer.getAddress());
      }
      long theirs = other.allocate(4);
      try (CudaBuffer wrapped = CudaBuffer.wrap(device, theirs, 4)) {
        takeTurns(other, target, wrapped, theirs);
      }
      try (CudaModule module = Kernels.load(device, "global_views")) {
        CudaBuffer global = module.getGlobal("counter").asBuffer();
        takeTurns(other, target, global, global.getAddress());
      }
    }
  }

  private void takeTurns(OtherLibrary other, CudaStream target, CudaBuffer word, long address)
      throws Exception {
    try (CudaBatch batch = open(target)) {
      for (int turn = 0; turn < ROUNDS; turn++) {
        word.fillIntAsync(-1, 1, target);
        other.write(address, turn);
        int expected = turn;
        for (int value = 0; value < FEW; value++) {
          sequence.fold.launch(ONE_THREAD.withStream(target), word, value);
          expected = expected * 31 + value;
        }
        assertEquals(expected, other.read(address));
      }
    }
  }

  @Test
  @OwnJvm(options = OtherLibrary.JVM_OPTION)
  void anotherLibrarySeesAnUploadOnAnyStream() throws Exception {
    prepare();
    OtherLibrary other = OtherLibrary.load();
    Spin spin = new Spin();
    try (CudaBatch batch = device.batch()) {
      // The first upload comes before the address is out, and the others after.
      for (int turn = 0; turn < 3; turn++) {
        spin.launch(null, Duration.ofMillis(20));
        words.upload(random);
        assertEquals(words.expected[0], other.readAtOnce(words.buffer.getAddress()));
      }
    }
  }

  @Test
  @NeedsQueue
  @Tag("emulator")
  @OwnJvm(emulator = true)
  void nothingIsQueuedOnTheDeviceWhileAnythingSharedIsOpen() throws Exception {
    prepare();
    long theirs = OtherLibrary.load().allocate(4);
    CudaBuffer whole = buffer(4);
    CudaBuffer viewed = buffer(8);
    CudaStream handled = nonBlockingStream();
    CudaModule module = own(Kernels.load(device, "global_views"));
    CudaBuffer global = module.getGlobal("counter").asBuffer();
    assertStopsTheQueue(
        () -> {
          whole.getAddress();
          whole.getAddress();
          return whole;
        });
    assertStopsTheQueue(
        () -> {
          viewed.atOffset(4).getAddress();
          return viewed;
        });
    assertStopsTheQueue(
        () -> {
          handled.getHandle();
          return handled;
        });
    assertStopsTheQueue(
        () -> {
          global.getAddress();
          return module;
        });
    assertStopsTheQueue(() -> CudaBuffer.wrap(device, theirs, 4));
    assertStopsTheQueue(() -> CudaStream.wrap(device, 0));
    words.verify();
  }

  /** Takes a call that shares something, and returns what must be closed to end the sharing. */
  private void assertStopsTheQueue(Callable<AutoCloseable> share) throws Exception {
    List<CudaStream> targets = everyKindOfStream();
    AutoCloseable shared;
    try (CudaBatch batch = stream.batch()) {
      leaveQueued(stream);
      shared = share.call();
      long submitted = submissions();
      stream.synchronize();
      assertEquals(submitted, submissions(), "what was queued is submitted at once");
    }
    for (CudaStream target : targets) {
      assertQueuesNothing(target);
    }
    assertMentions(Queueing.of(0), "shared");
    assertEquals(Queueing.ON, Queueing.of(1));
    shared.close();
    assertEquals(Queueing.ON, Queueing.of(0));
    for (CudaStream target : targets) {
      assertQueues(target);
    }
  }

  @Test
  @NeedsQueue
  @OwnJvm
  void theQueueResumesWithTheLastClose() throws CudaException {
    CudaBuffer first = buffer(8);
    CudaStream second = stream();
    CudaBuffer third = CudaBuffer.wrap(device, first.getAddress(), 4);
    assertNotEquals(0, second.getHandle());
    for (AutoCloseable shared : List.of(first.atOffset(4), third, third, second, first)) {
      assertMentions(Queueing.of(0), "shared");
      assertDoesNotThrow(shared::close);
    }
    assertEquals(Queueing.ON, Queueing.of(0));
  }
}
