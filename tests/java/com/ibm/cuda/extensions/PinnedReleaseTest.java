package com.ibm.cuda.extensions;

import static com.ibm.cuda.support.CudaAssertions.assertClosed;
import static com.ibm.cuda.support.CudaAssertions.assertEventuallyAfterGc;
import static com.ibm.cuda.support.CudaAssertions.assertMentions;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertNotEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import com.ibm.cuda.Cuda;
import com.ibm.cuda.CudaBuffer;
import com.ibm.cuda.CudaException;
import com.ibm.cuda.CudaGraph;
import com.ibm.cuda.CudaStream;
import com.ibm.cuda.support.DeviceTest;
import com.ibm.cuda.support.Emulator;
import com.ibm.cuda.support.Hold;
import com.ibm.cuda.support.OwnJvm;
import com.ibm.cuda.support.Threads;
import java.lang.ref.WeakReference;
import java.nio.ByteBuffer;
import java.nio.IntBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicReference;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** {@code Cuda.releasePinnedHostBuffer}, and the pool that it gives memory to. */
class PinnedReleaseTest extends DeviceTest {
  private static final int MIB = 1 << 20;

  @ParameterizedTest
  @ValueSource(ints = {4, 300_000, MIB, 5 * MIB})
  void releasedBuffersShareNothingWithLaterOnes(int size) throws CudaException {
    CudaBuffer word = buffer(4);
    ByteBuffer neighbour = Cuda.allocatePinnedHostBuffer(size).putInt(0, 77);
    List<IntBuffer> released = new ArrayList<>();
    for (int round = 1; round <= 20; round++) {
      ByteBuffer pinned = Cuda.allocatePinnedHostBuffer(size).putInt(0, round);
      for (IntBuffer stale : released) {
        assertNotEquals(round, stale.get(0));
        stale.put(0, -1);
      }
      word.copyFromAsync(pinned.limit(4), null);
      assertArrayEquals(new int[] {round}, intsOf(word));
      released.add(pinned.clear().asIntBuffer());
      Cuda.releasePinnedHostBuffer(pinned);
    }
    word.copyFromAsync(neighbour.limit(4), null);
    assertArrayEquals(new int[] {77}, intsOf(word));
  }

  @Test
  @Tag("emulator")
  @OwnJvm(settings = "HOST_PAGES=0")
  void norDoTheyWithRegisteredMemory() throws CudaException {
    releasedBuffersShareNothingWithLaterOnes(MIB);
  }

  @Test
  void copiesRefuseAReleasedBufferAndItsViews() throws CudaException {
    CudaBuffer target = buffer(64);
    ByteBuffer pinned = Cuda.allocatePinnedHostBuffer(64);
    IntBuffer view = pinned.asIntBuffer().position(2);
    Cuda.releasePinnedHostBuffer(pinned);
    Cuda.releasePinnedHostBuffer(pinned);
    assertClosed(
        () -> target.copyFrom(pinned),
        () -> target.copyTo(view),
        () -> target.copyFromAsync(view, null),
        () -> target.copyToAsync(pinned, null));
  }

  @Test
  void onlyAWholePinnedBufferCanBeReleased() throws CudaException {
    ByteBuffer pinned = Cuda.allocatePinnedHostBuffer(64);
    for (ByteBuffer other :
        List.of(
            ByteBuffer.allocate(64),
            ByteBuffer.allocateDirect(64),
            pinned.duplicate().position(8).slice(),
            pinned.duplicate().limit(8).slice())) {
      assertMentions(
          assertThrows(IllegalArgumentException.class, () -> Cuda.releasePinnedHostBuffer(other)),
          "allocatePinnedHostBuffer");
    }
    buffer(64).copyFromAsync(pinned, null);
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  @Tag("overlap")
  void aQueuedCopyKeepsTheMemory(boolean ofClosedGraph) throws CudaException {
    byte[] content = randomBytes(6 * MIB, 1);
    CudaBuffer target = buffer(content.length);
    CudaStream stream = nonBlockingStream();
    ByteBuffer pinned = Cuda.allocatePinnedHostBuffer(content.length).put(content);
    CudaGraph graph =
        ofClosedGraph ? stream.record(() -> target.copyFromAsync(pinned.clear(), stream)) : null;
    if (ofClosedGraph) {
      // The first launch of a graph may have to wait for its stream.
      graph.launch(stream);
      target.fillByteAsync((byte) 0, content.length, stream);
    }
    try (Hold hold = Hold.on(stream)) {
      if (ofClosedGraph) {
        graph.launch(stream);
        graph.close();
      } else {
        target.copyFromAsync(pinned.clear(), stream);
      }
      Cuda.releasePinnedHostBuffer(pinned);
      for (int i = 0; i < 3; i++) {
        Cuda.allocatePinnedHostBuffer(content.length).put(new byte[content.length]);
      }
      hold.release();
    }
    stream.synchronize();
    assertArrayEquals(content, bytesOf(target));
  }

  @Test
  @OwnJvm
  void anotherThreadMayBeUsingTheBuffer() throws Exception {
    AtomicReference<ByteBuffer> latest = new AtomicReference<>(ByteBuffer.allocate(8));
    Future<?> user =
        Threads.start(
            () -> {
              for (ByteBuffer seen = latest.get(); seen != null; seen = latest.get()) {
                seen.putInt(4, -1);
              }
            });
    for (int round = 0; round < 200; round++) {
      ByteBuffer pinned = Cuda.allocatePinnedHostBuffer(2 * MIB).putInt(4, round);
      Thread.sleep(1);
      assertEquals(round, pinned.getInt(4));
      latest.set(pinned);
      Cuda.releasePinnedHostBuffer(pinned);
    }
    assertFalse(user.isDone());
    latest.set(null);
    Threads.join(user);
  }

  @Test
  @Tag("emulator")
  @OwnJvm(settings = "DEVICES=1", options = "-Xms256m")
  void releasingSparesTheCollectionAndLeavesNothing() throws Exception {
    WeakReference<Object> untilCollection = new WeakReference<>(new Object());
    for (int i = 0; i < 20; i++) {
      Cuda.releasePinnedHostBuffer(Cuda.allocatePinnedHostBuffer(1500L * MIB));
      assertEquals(1500L * MIB, Emulator.live("pinnedBytes"));
    }
    assertTrue(untilCollection.get() != null, "there was a collection");
    assertEventuallyAfterGc(
        "all is freed", () -> Emulator.live("pinnedBytes") + Emulator.live("addressRanges") == 0);
  }

  @Test
  @Tag("emulator")
  @OwnJvm(settings = "DEVICES=1")
  void smallBuffersShareTheDriversAllocations() throws CudaException {
    List<ByteBuffer> buffers = new ArrayList<>();
    for (int i = 0; i < 2000; i++) {
      buffers.add(Cuda.allocatePinnedHostBuffer(100).putInt(0, i));
    }
    assertTrue(Emulator.calls("cuMemCreate") <= 64);
    for (int i = 0; i < buffers.size(); i++) {
      assertEquals(i, buffers.get(i).getInt(0));
    }
  }
}
