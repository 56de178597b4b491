package com.ibm.cuda.extensions;

import static com.ibm.cuda.support.CudaAssertions.assertEventually;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import com.ibm.cuda.Cuda;
import com.ibm.cuda.CudaBatch;
import com.ibm.cuda.CudaBuffer;
import com.ibm.cuda.CudaDevice;
import com.ibm.cuda.CudaError;
import com.ibm.cuda.CudaEvent;
import com.ibm.cuda.CudaException;
import com.ibm.cuda.CudaGraph;
import com.ibm.cuda.CudaStream;
import com.ibm.cuda.support.Hold;
import com.ibm.cuda.support.NeedsQueue;
import com.ibm.cuda.support.NeedsTwoDevices;
import com.ibm.cuda.support.OwnJvm;
import com.ibm.cuda.support.Spin;
import com.ibm.cuda.support.Threads;
import java.nio.ByteBuffer;
import java.nio.IntBuffer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.atomic.AtomicBoolean;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** An upload may return before the device has it, but only where nothing could tell. */
@SuppressWarnings("try")
class QueuedUploadTest extends QueueingTest {
  private static final Duration DELAY = Duration.ofMillis(15);

  private Spin spin;

  @BeforeEach
  void prepareSpin() throws CudaException {
    spin = new Spin();
  }

  /** In a JVM of its own, because uploads wait on a device whose memory another has used. */
  @Test
  @NeedsQueue
  @OwnJvm
  void returnsWhileTheDeviceIsBusy() throws Exception {
    prepareSpin();
    Duration busy = Duration.ofMillis(150);
    for (int bytes : List.of(4, 4096, 65_540, (8 << 20) + 4, 16 << 20)) {
      CudaBuffer target = buffer(bytes);
      byte[] content = randomBytes(bytes, bytes);
      assertEventually(
          "an upload of " + bytes + " bytes returns before the kernel ahead of it ends",
          () -> {
            target.fillByte((byte) 0, bytes);
            byte[] source = content.clone();
            long start = System.nanoTime();
            spin.launch(null, busy);
            target.copyFrom(source);
            long took = System.nanoTime() - start;
            Arrays.fill(source, (byte) 0);
            assertArrayEquals(content, bytesOf(target));
            return took < busy.toNanos();
          });
    }
  }

  @ParameterizedTest
  @ValueSource(ints = {4, 4096, 65_536, 65_540, 1 << 20})
  void takesTheDataAtTheCallAndAnyStreamSeesIt(int bytes) throws Exception {
    CudaBuffer target = buffer(bytes);
    CudaBuffer copy = buffer(bytes);
    ByteBuffer direct = ByteBuffer.allocateDirect(bytes);
    ByteBuffer pinned = Cuda.allocatePinnedHostBuffer(bytes);
    for (CudaStream reader : everyKindOfStream()) {
      for (ByteBuffer source : List.of(ByteBuffer.allocate(bytes), direct, pinned)) {
        byte[] content = randomBytes(bytes, random.nextLong());
        source.clear().put(content).flip();
        once(
            null,
            () -> {
              spin.launch(null, Duration.ofMillis(3));
              target.copyFrom(source);
              source.clear().put(new byte[bytes]);
              copy.copyFromAsync(target, 0, bytes, reader);
            });
        assertArrayEquals(content, bytesOf(copy));
      }
    }
  }

  @ParameterizedTest
  @ValueSource(ints = {100, 48 << 10, 300_004, 5 << 20})
  void manyInARowKeepTheirOwnData(int piece) throws Exception {
    byte[] content = randomBytes(Math.min(200, (48 << 20) / piece) * piece, 1);
    CudaBuffer target = buffer(content.length);
    once(
        null,
        () -> {
          spin.launch(null, DELAY);
          for (int from = 0; from < content.length; from += piece) {
            target.atOffset(from).copyFrom(content, from, from + piece);
          }
        });
    assertArrayEquals(content, bytesOf(target));
  }

  @Test
  void launchesGraphsAndNewStreamsSeeItAndTheWorkBeforeIt() throws Exception {
    CudaStream alone = nonBlockingStream();
    Words earlier = words();
    List<Runnable> effects = new ArrayList<>();
    CudaGraph graph =
        own(alone.record(() -> effects.add(sequence.launchFold(ONE_THREAD, words, 5))));
    List<Threads.Task> readers =
        List.of(
            () -> sequence.fold(alone, words, 3),
            () -> sequence.fold(alone, earlier, 3),
            () -> sequence.fold(nonBlockingStream(), words, 3),
            () -> Threads.join(Threads.start(() -> sequence.fold(alone, words, 3))),
            () -> sequence.launchFold(ONE_THREAD.withStream(alone).cooperative(), words, 3).run(),
            () -> {
              graph.launch(alone);
              effects.forEach(Runnable::run);
            });
    for (Threads.Task reader : readers) {
      once(
          null,
          () -> {
            spin.launch(stream, DELAY);
            sequence.fold(stream, earlier, 2);
            words.upload(random);
            reader.run();
          });
      words.verify();
      earlier.verify();
    }
  }

  @Test
  @NeedsTwoDevices
  void anotherDeviceSeesIt() throws Exception {
    CudaDevice second = new CudaDevice(1);
    Words remote = own(new Words(second, WORDS));
    CudaStream theirs = own(new CudaStream(second, CudaStream.FLAG_NON_BLOCKING, 0));
    try (CudaBatch batch = device.batch()) {
      spin.launch(null, DELAY);
      words.upload(random);
      remote.copyAsync(words, theirs);
      theirs.synchronize();
      remote.verify();
    }
  }

  @Test
  void stillWaitsForEarlierWorkThatTheHostCanSee() throws Exception {
    IntBuffer pinned = pinnedWords();
    Words other = words();
    for (CudaStream target : Arrays.asList(stream, null)) {
      words.upload(random);
      uploadAfter(target, other, () -> words.buffer.copyToAsync(pinned.clear(), target));
      words.verify(pinned);

      uploadAfter(target, other, () -> words.buffer.copyFromAsync(pinned.clear(), target));
      pinned.put(0, ~pinned.get(0));
      words.verify();
    }
    AtomicBoolean called = new AtomicBoolean();
    uploadAfter(stream, other, () -> stream.addCallback(() -> called.set(true)));
    assertTrue(called.get());
  }

  @Test
  void earlierEventsCanBeTimedAfterIt() throws Exception {
    CudaEvent start = event();
    CudaEvent end = event();
    start.record(device);
    uploadAfter(null, words, () -> end.record(device));
    assertTrue(end.elapsedTimeSince(start) > DELAY.toMillis() - 1);
  }

  private void uploadAfter(CudaStream target, Words uploaded, Threads.Task work) throws Exception {
    try (CudaBatch batch = device.batch()) {
      spin.launch(target, DELAY);
      work.run();
      uploaded.upload(random);
    }
  }

  @Test
  @OwnJvm
  void aQueryAfterItSeesWorkFromAnotherLibrary() throws Exception {
    prepareSpin();
    CudaStream owner = stream();
    buffer(4).copyFrom(new int[1]);
    CudaStream wrapped = own(CudaStream.wrap(device, owner.getHandle()));
    try (Hold hold = Hold.on(owner)) {
      assertEquals(CudaError.NotReady, wrapped.query());
    }
  }

  @Test
  @OwnJvm(emulator = true)
  void stillWaitsForKernelsThatWriteToAPeer() throws Exception {
    prepare();
    prepareSpin();
    CudaDevice second = new CudaDevice(1);
    Words remote = own(new Words(second, WORDS));
    second.synchronize();
    device.enablePeerAccess(second);
    spin.launch(null, Duration.ofMillis(100));
    sequence.fold(null, remote, 2);
    words.upload(random);
    remote.verify();
  }

  @Test
  @Tag("overlap")
  void doesNotPassItsWaitToAnotherThreadsStream() throws Exception {
    Duration busy = Duration.ofMillis(400);
    CudaStream alone = nonBlockingStream();
    CudaBuffer cell = buffer(4);
    cell.fillIntAsync(0, 1, alone);
    device.synchronize();
    long start = System.nanoTime();
    spin.launch(null, busy);
    var upload = Threads.start(() -> words.upload(random));
    Thread.sleep(50);
    cell.fillIntAsync(1, 1, alone);
    alone.synchronize();
    assertTrue(System.nanoTime() - start < busy.toNanos(), "the fill waited for the kernel");
    Threads.join(upload);
    words.verify();
  }
}
