package com.ibm.cuda.extensions;

import static com.ibm.cuda.support.CudaAssertions.assertMentions;
import static org.junit.jupiter.api.Assertions.assertAll;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import com.ibm.cuda.Cuda;
import com.ibm.cuda.CudaBatch;
import com.ibm.cuda.CudaBuffer;
import com.ibm.cuda.CudaDevice;
import com.ibm.cuda.CudaEvent;
import com.ibm.cuda.CudaException;
import com.ibm.cuda.CudaGraph;
import com.ibm.cuda.CudaJitInputType;
import com.ibm.cuda.CudaKernel;
import com.ibm.cuda.CudaLinker;
import com.ibm.cuda.CudaModule;
import com.ibm.cuda.CudaStream;
import com.ibm.cuda.support.Backend;
import com.ibm.cuda.support.Emulator;
import com.ibm.cuda.support.Kernels;
import com.ibm.cuda.support.OtherLibrary;
import com.ibm.cuda.support.OwnJvm;
import com.ibm.cuda.support.Threads;
import java.nio.ByteBuffer;
import java.nio.IntBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.function.Executable;

/** After another library resets the device, objects from before throw and new ones work. */
@SuppressWarnings("try")
class ResetTest extends QueueingTest {
  private static final int LARGE = 8 << 20;
  private static final int[] SIZES = {4, 4096, 1 << 20, LARGE};

  /** One object of each kind, each of them used. */
  private final class Old {
    final CudaModule module = Kernels.load(device, "contract");
    final CudaKernel store = new CudaKernel(module, "store");
    final CudaBuffer global = module.getGlobal("counter").asBuffer();
    final byte[] data = new byte[LARGE];
    final CudaBuffer buffer = bufferOf(data);
    final CudaBuffer view = buffer.slice(4, 8);
    final CudaStream queue = stream();
    final CudaEvent event = event();
    final CudaLinker linker = new CudaLinker(device);
    final CudaGraph graph = queue.record(() -> store.launch(ONE_THREAD, buffer, 1));
    final CudaBatch batch = queue.batch();

    Old() throws CudaException {
      store.launch(ONE_THREAD, buffer, 1);
      graph.launch(queue);
      event.record(queue);
      device.synchronize();
    }

    List<Executable> uses() {
      return List.of(
          () -> buffer.copyFrom(data),
          () -> buffer.copyFrom(new int[1]),
          () -> buffer.copyTo(data),
          () -> view.fillInt(0, 1),
          () -> store.launch(ONE_THREAD.withStream(queue), buffer, 1),
          () -> graph.launch(null),
          queue::synchronize,
          event::synchronize,
          () -> await(queue.whenDone()),
          () -> intsOf(global),
          () -> module.getFunction("nothing"),
          () -> linker.add(CudaJitInputType.PTX, Kernels.bytes("contract.ptx"), "contract"),
          buffer::getAddress,
          queue::getHandle);
    }

    void close() {
      assertAll(
          Stream.of(batch, graph, linker, event, queue, view, buffer, module)
              .map(old -> old::close));
    }
  }

  private static void assertReset(Executable use) {
    Exception thrown = assertThrows(Exception.class, use);
    assertTrue(
        thrown instanceof CudaException || thrown instanceof IllegalStateException,
        thrown::toString);
    assertMentions(thrown, "reset");
  }

  private static void assertNoStaleHandleReachedTheDriver() throws CudaException {
    if (Backend.isEmulator()) {
      assertEquals(0, Emulator.staleUses());
    }
  }

  @Test
  @OwnJvm(options = OtherLibrary.JVM_OPTION, seconds = 110)
  void everyUseOfAnOldObjectThrowsWhicheverComesFirst() throws Exception {
    OtherLibrary other = OtherLibrary.load();
    for (int first = 0, count = 1; first < count; first++) {
      Old old = new Old();
      List<Executable> uses = old.uses();
      count = uses.size();
      other.reset();
      if (first % 2 == 0) {
        other.allocate(LARGE);
      }
      assertReset(uses.get(first));
      Threads.join(Threads.start(() -> uses.forEach(ResetTest::assertReset)));
      old.close();
    }
    assertNoStaleHandleReachedTheDriver();
  }

  @Test
  @OwnJvm(options = OtherLibrary.JVM_OPTION)
  void oldObjectsDoNotMixWithNewOnes() throws Exception {
    Old old = new Old();
    OtherLibrary.load().reset();
    prepare();
    CudaEvent event = event();
    Stream.<Executable>of(
            () -> sequence.fold.launch(ONE_THREAD, old.buffer, 1),
            () -> sequence.fold(old.queue, words, 1),
            () -> old.store.launch(ONE_THREAD, words.buffer, 1),
            () -> words.buffer.copyFrom(old.buffer, 0, 4),
            () -> words.fillAsync(1, old.queue),
            () -> old.graph.launch(stream),
            () -> old.event.record(stream),
            () -> event.record(old.queue),
            () -> stream.waitFor(old.event))
        .forEach(ResetTest::assertReset);
    words.verify();
    assertNoStaleHandleReachedTheDriver();
  }

  @Test
  @OwnJvm(options = OtherLibrary.JVM_OPTION)
  void newObjectsWorkAfterEachReset() throws Exception {
    OtherLibrary other = OtherLibrary.load();
    for (int turn = 0; turn < 3; turn++) {
      for (int size : SIZES) {
        byte[] content = randomBytes(size, turn);
        try (CudaBuffer buffer = bufferOf(content)) {
          assertArrayEquals(content, bytesOf(buffer));
        }
      }
      prepare();
      Words scratch = words();
      CudaEvent event = event();
      for (CudaStream target : everyKindOfStream()) {
        repeat(target, () -> mixedRun(target, scratch, event));
      }
      await(event.whenDone());
      words.verify();
      other.reset();
    }
    assertNoStaleHandleReachedTheDriver();
  }

  @Test
  @OwnJvm(options = OtherLibrary.JVM_OPTION)
  void theOtherLibrarysNewMemoryIsLeftAlone() throws Exception {
    OtherLibrary other = OtherLibrary.load();
    List<CudaBuffer> open = new ArrayList<>();
    for (int size : SIZES) {
      open.add(buffer(size));
      buffer(size).close();
    }
    other.reset();
    List<Long> theirs = new ArrayList<>();
    for (int i = 0; i < 2 * SIZES.length; i++) {
      theirs.add(other.allocate(SIZES[i / 2]));
      other.write(theirs.get(i), 7);
    }

    for (CudaBuffer old : open) {
      buffer(old.getLength()).fillByte((byte) 1, old.getLength());
      old.close();
      buffer(old.getLength()).fillByte((byte) 2, old.getLength());
    }
    // Asking for the free memory gives the cached blocks back to the driver.
    assertTrue(device.getFreeMemory() > 0);
    theirs.forEach(address -> assertEquals(7, other.read(address)));
  }

  @Test
  @OwnJvm(options = OtherLibrary.JVM_OPTION)
  void pinnedBuffersStayUsable() throws Exception {
    OtherLibrary other = OtherLibrary.load();
    device.synchronize();
    for (int size : new int[] {64, LARGE}) {
      byte[] content = randomBytes(size, size);
      ByteBuffer pinned = Cuda.allocatePinnedHostBuffer(size).put(content);
      buffer(size).copyFromAsync(pinned.clear(), null);
      device.synchronize();
      other.reset();
      assertEquals(ByteBuffer.wrap(content), pinned.clear());

      CudaBuffer buffer = buffer(size);
      buffer.copyFrom(pinned.clear());
      assertArrayEquals(content, bytesOf(buffer));
      buffer.fillByte((byte) 0, size);
      buffer.copyToAsync(pinned.clear(), null);
      device.synchronize();
      assertEquals(ByteBuffer.allocate(size), pinned.clear());
    }
  }

  @Test
  @Tag("fault")
  @OwnJvm(options = OtherLibrary.JVM_OPTION)
  void aResetDoesNotEndAKernelsFault() throws Exception {
    OtherLibrary other = OtherLibrary.load();
    prepare();
    assertTrue(
        assertThrows(
                CudaException.class,
                () -> once(null, () -> sequence.fold.launch(ONE_THREAD, null, 1)))
            .isFatal());
    other.reset();
    assertTrue(assertThrows(CudaException.class, this::prepare).isFatal());
  }

  @Test
  @Tag("emulator")
  @OwnJvm(emulator = true)
  void workThatWasStillQueuedNeverReachesTheNewContext() throws Exception {
    for (int turn = 0; turn < 10; turn++) {
      prepare();
      CudaStream target = turn % 2 == 0 ? stream : null;
      try (CudaBatch batch = open(target)) {
        leaveQueued(target);
        Emulator.resetDevice(0);
        Words successor = words();
        assertReset(words::verify);
        device.synchronize();
        successor.verify();
      }
    }
  }

  /** The library's own thread submits what a program has left, at about the time of this reset. */
  @Test
  @OwnJvm(options = OtherLibrary.JVM_OPTION, seconds = 110)
  void aResetJustAfterLaunchesIsSurvived() throws Exception {
    OtherLibrary other = OtherLibrary.load();
    for (int micros = 0; micros <= 90; micros += 10) {
      prepare();
      repeat(stream, () -> sequence.fold(stream, words, 50));
      try (CudaBatch batch = stream.batch()) {
        sequence.fold(stream, words, 50);
        for (long start = System.nanoTime(); System.nanoTime() - start < 1000L * micros; ) {
          Thread.onSpinWait();
        }
        other.reset();
      }
      assertReset(words::verify);
    }
    prepare();
    sequence.fold(stream, words, 50);
    words.verify();
  }

  @Test
  @Tag("emulator")
  @OwnJvm(emulator = true)
  void anotherDeviceGoesOn() throws Exception {
    device.synchronize();
    IntBuffer pinned = pinnedWords();
    CudaDevice second = new CudaDevice(1);
    Words remote = new Words(second, LARGE / Integer.BYTES);
    Words local = new Words(device, LARGE / Integer.BYTES);
    Emulator.resetDevice(0);

    remote.upload(random);
    remote.verify();
    remote.buffer.copyToAsync(pinned, null);
    second.synchronize();
    assertEquals(remote.expected[0], pinned.get(0));
    assertReset(() -> remote.buffer.copyFrom(local.buffer, 0, 4));
    remote.close();
    local.close();
  }
}
