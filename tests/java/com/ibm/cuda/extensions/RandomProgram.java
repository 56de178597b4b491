package com.ibm.cuda.extensions;

import static org.junit.jupiter.api.Assertions.assertAll;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;

import com.ibm.cuda.Cuda;
import com.ibm.cuda.CudaBatch;
import com.ibm.cuda.CudaBuffer;
import com.ibm.cuda.CudaDevice;
import com.ibm.cuda.CudaError;
import com.ibm.cuda.CudaEvent;
import com.ibm.cuda.CudaException;
import com.ibm.cuda.CudaGraph;
import com.ibm.cuda.CudaGrid;
import com.ibm.cuda.CudaModule;
import com.ibm.cuda.CudaStream;
import com.ibm.cuda.support.Threads;
import java.nio.IntBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import java.util.SplittableRandom;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.Stream;
import org.junit.jupiter.api.function.Executable;

/**
 * A program that depends on its seed alone, over the default stream, two blocking streams and two
 * non-blocking ones. It runs in phases. In each, the buffers are dealt out to a few threads, which
 * share the streams. The end of a phase joins the threads but does not wait for the device.
 *
 * <p>It is free of races: a buffer passes from one stream to another only through an event, a wait
 * on the host, or the order that the default stream gives. It leans on that last wherever it can,
 * because there nothing but the work itself tells a queue to submit.
 */
final class RandomProgram implements AutoCloseable {
  /** Stands for a stream index when the host has seen a buffer's last use end. */
  private static final int SETTLED = -1;

  private static final int DEFAULT = 0;
  private static final int FIRST_NON_BLOCKING = 3;
  private static final int STREAMS = 5;
  private static final int MOST_THREADS = 3;
  private static final int PHASES = 6;
  private static final int STEPS = 30;
  private static final int SMALL_WORDS = 6;
  private static final int LARGE_WORDS = 300_000;
  private static final int PINNED_WORDS = 20_000;

  /** Lengths of copies and fills, among them those on either side of 64 KiB. */
  private static final int[] LENGTHS = {1, 2, 5, 1000, 16_384, 16_385, 70_000, LARGE_WORDS};

  /** A buffer, and the stream that used it last. */
  private static final class Slot {
    Words words;
    int streamIndex = SETTLED;

    Slot(Words words) {
      this.words = words;
    }
  }

  private final CudaDevice device;
  private final Random dealer;
  private final CudaStream[] streams = new CudaStream[STREAMS];
  private final List<Slot> smallSlots = new ArrayList<>();
  private final List<Slot> largeSlots = new ArrayList<>();
  private final List<Worker> workers = new ArrayList<>();
  private final AtomicInteger replays = new AtomicInteger();
  private CudaModule module;
  private Sequence sequence;

  RandomProgram(CudaDevice device, long seed) throws CudaException {
    this.device = device;
    dealer = new Random(new SplittableRandom(seed).nextLong());
    for (int streamIndex = DEFAULT + 1; streamIndex < STREAMS; streamIndex++) {
      createStream(streamIndex);
    }
    for (int i = 0; i < MOST_THREADS; i++) {
      smallSlots.add(new Slot(new Words(device, SMALL_WORDS)));
      smallSlots.add(new Slot(new Words(device, SMALL_WORDS)));
      largeSlots.add(new Slot(new Words(device, LARGE_WORDS)));
      workers.add(new Worker(i));
    }
    loadModule();
  }

  /** Runs the program, checks each download against Java's sums, and returns all that it saw. */
  List<String> run() throws CudaException {
    for (int phase = 0; phase < PHASES; phase++) {
      // Graphs are built only on an idle device, which is rare with several threads.
      int threads = 1 + dealer.nextInt(MOST_THREADS);
      Collections.shuffle(smallSlots, dealer);
      Collections.shuffle(largeSlots, dealer);
      Threads.together(threads, index -> workers.get(index).runPhase());
      replaceStreamOrModule(workers.get(0), dealer.nextInt(2 * STREAMS));
    }
    List<String> observed = new ArrayList<>();
    for (Worker worker : workers) {
      worker.finish();
      observed.addAll(worker.observed);
    }
    return observed;
  }

  /** Returns how often the program itself has launched a graph. */
  int replays() {
    return replays.get();
  }

  private void replaceStreamOrModule(Worker worker, int streamIndex) throws CudaException {
    Words words = smallSlots.get(0).words;
    if (streamIndex == DEFAULT) {
      module.unload();
      worker.fails(() -> sequence.fold(null, words, 1));
      loadModule();
    } else if (streamIndex < STREAMS) {
      // The new stream takes over the old one's place in the order.
      CudaStream old = streams[streamIndex];
      worker.event.record(old);
      old.close();
      worker.fails(() -> sequence.fold(old, words, 1));
      createStream(streamIndex);
      streams[streamIndex].waitFor(worker.event);
      worker.event.record(streams[streamIndex]);
    }
  }

  private void createStream(int streamIndex) throws CudaException {
    int flags =
        streamIndex < FIRST_NON_BLOCKING ? CudaStream.FLAG_DEFAULT : CudaStream.FLAG_NON_BLOCKING;
    streams[streamIndex] = new CudaStream(device, flags, -(streamIndex % 2));
  }

  private void loadModule() throws CudaException {
    module = Sequence.load(device);
    sequence = new Sequence(module);
  }

  @Override
  public void close() {
    List<AutoCloseable> owned = new ArrayList<>();
    for (Worker worker : workers) {
      owned.addAll(worker.batches);
      owned.addAll(List.of(worker.event, worker.start, worker.pinnedFree, worker.bridge));
    }
    owned.addAll(Arrays.asList(streams).subList(DEFAULT + 1, STREAMS));
    Stream.concat(smallSlots.stream(), largeSlots.stream()).forEach(slot -> owned.add(slot.words));
    owned.add(module);
    assertAll(owned.stream().map(resource -> resource::close));
  }

  /** The part of the program that one thread runs in each phase. */
  private final class Worker {
    private final int index;
    private final Random random = new Random(dealer.nextLong());
    private final List<String> observed = new ArrayList<>();
    private final List<CudaBatch> batches = new ArrayList<>();
    private final CudaEvent event = new CudaEvent(device);
    private final CudaEvent start = new CudaEvent(device);
    private final IntBuffer pinned =
        Cuda.allocatePinnedHostBuffer(bytes(PINNED_WORDS)).asIntBuffer();

    /** Recorded after each copy that reads {@link #pinned}. */
    private final CudaEvent pinnedFree = new CudaEvent(device, CudaEvent.FLAG_DISABLE_TIMING);

    /** Used on the default stream alone. */
    private final Words bridge = new Words(device, 1);

    Worker(int index) throws CudaException {
      this.index = index;
    }

    void runPhase() throws Exception {
      boolean batching = random.nextInt(4) > 0;
      for (int step = 0; step < STEPS; step++) {
        int streamIndex = random.nextInt(STREAMS);
        if (batching && random.nextInt(3) > 0) {
          batches.add(streamIndex == DEFAULT ? device.batch() : streams[streamIndex].batch());
        }
        while (!batches.isEmpty() && (!batching || random.nextInt(16) < batches.size())) {
          batches.remove(random.nextInt(batches.size())).close();
        }
        step(streamIndex);
      }
    }

    void finish() throws CudaException {
      for (Slot slot : List.of(small(0), small(1), large())) {
        download(slot, 0, slot.words.expected.length);
      }
      bridge.verify();
    }

    private Slot small(int which) {
      return smallSlots.get(2 * index + which);
    }

    private Slot large() {
      return largeSlots.get(index);
    }

    private Slot any() {
      return random.nextBoolean() ? large() : small(random.nextInt(2));
    }

    private void step(int streamIndex) throws Exception {
      Slot small = small(random.nextInt(2));
      Slot slot = any();
      int length = Math.min(LENGTHS[random.nextInt(LENGTHS.length)], slot.words.expected.length);
      int from = random.nextInt(slot.words.expected.length - length + 1);
      switch (random.nextInt(21)) {
        case 0:
        case 1:
        case 2:
          launchRun(streamIndex, small);
          break;
        case 3:
        case 4:
          loop(streamIndex);
          break;
        case 5:
        case 6:
          upload(slot, from, length);
          break;
        case 7:
          download(slot, from, length);
          break;
        case 8:
          fill(streamIndex, slot, from, length);
          break;
        case 9:
        case 10:
          copy(streamIndex, slot, from, length);
          break;
        case 11:
          uploadPinned(streamIndex, slot, from, Math.min(length, PINNED_WORDS));
          break;
        case 12:
        case 13:
          downloadPinned(streamIndex, slot, from, Math.min(length, PINNED_WORDS));
          break;
        case 14:
          replayGraph(streamIndex, small);
          break;
        case 15:
          launchOnView(streamIndex, slot, from);
          break;
        case 16:
          makeMistake(streamIndex, small);
          break;
        case 17:
          replace(streamIndex, slot);
          break;
        case 18:
          sequence.fold(streams[streamIndex], acquire(slot, streamIndex), 1);
          waitFor(streamIndex);
          slot.streamIndex = SETTLED;
          break;
        case 19:
          // A copy into stream memory cannot name the default stream: null means its own.
          useStreamMemory(Math.max(streamIndex, DEFAULT + 1), slot, from, length);
          break;
        default:
          LockSupport.parkNanos(1000L << random.nextInt(11));
      }
    }

    private void launchRun(int streamIndex, Slot slot) throws CudaException {
      Words target = acquire(slot, streamIndex);
      Words source = acquire(small(random.nextInt(2)), streamIndex);
      int launches = 1 + random.nextInt(random.nextInt(4) == 0 ? 200 : 12);
      for (int i = 0; i < launches; i++) {
        if (random.nextInt(200) == 0) {
          sequence
              .launchFold(new CudaGrid(1, 1, streams[streamIndex]).cooperative(), target, i)
              .run();
        } else {
          sequence.launchAny(random, streams[streamIndex], target, source).run();
        }
      }
    }

    /** Repeats one of a few runs, with new values and buffers, and a wait after each round. */
    private void loop(int streamIndex) throws CudaException {
      int shape = random.nextInt(3);
      for (int round = 1 + random.nextInt(25); round > 0; round--) {
        Random shapes = new Random(shape);
        int which = random.nextInt(2);
        Words target = acquire(small(which), streamIndex);
        Words source = acquire(small(1 - which), streamIndex);
        CudaStream stream = streams[streamIndex];
        for (int i = 0; i < 10 + 15 * shape; i++) {
          int kind = shapes.nextInt(shape == 0 ? 4 : 9);
          if (kind < 2) {
            sequence.launchAny(shapes, stream, target, source).run();
          } else if (kind < 4) {
            sequence.launchFold(new CudaGrid(1, 1, stream), source, random.nextInt()).run();
          } else if (kind == 4) {
            fill(streamIndex, small(1 - which), random.nextInt(3), 1 + random.nextInt(3));
          } else if (kind == 5) {
            move(
                streamIndex,
                small(which),
                random.nextInt(3),
                small(random.nextInt(2)),
                1,
                1 + random.nextInt(3));
          } else if (kind == 6) {
            record(random.nextBoolean() ? event : start, streamIndex);
          } else if (kind == 7 && streamIndex == DEFAULT) {
            source.upload(random);
          }
        }
        if (streamIndex == DEFAULT) {
          download(small(which), 0, SMALL_WORDS);
        } else {
          stream.synchronize();
        }
      }
    }

    private void upload(Slot slot, int from, int length) throws CudaException {
      Words words = acquire(slot, DEFAULT);
      int[] data = renew(words, from, length);
      if (random.nextBoolean()) {
        words.buffer.atOffset(bytes(from)).copyFrom(data);
      } else {
        words.buffer.atOffset(bytes(from)).copyFrom(IntBuffer.wrap(data).asReadOnlyBuffer());
      }
      Arrays.fill(data, 0);
      slot.streamIndex = SETTLED;
    }

    /** Makes up new contents for a range, and returns a copy of them. */
    private int[] renew(Words words, int from, int length) {
      int salt = random.nextInt();
      int[] data = new int[length];
      Arrays.setAll(data, i -> salt + i * 0x9E3779B9);
      System.arraycopy(data, 0, words.expected, from, length);
      return data;
    }

    private void download(Slot slot, int from, int length) throws CudaException {
      int[] data = new int[length];
      acquire(slot, DEFAULT).buffer.atOffset(bytes(from)).copyTo(data);
      observe(slot, from, data);
    }

    private void observe(Slot slot, int from, int[] data) {
      slot.streamIndex = SETTLED;
      assertArrayEquals(Arrays.copyOfRange(slot.words.expected, from, from + data.length), data);
      note(data.length + " words with hash " + Arrays.hashCode(data));
    }

    private void note(String fact) {
      observed.add("thread " + index + ": " + fact);
    }

    private void fill(int streamIndex, Slot slot, int from, int length) throws CudaException {
      Words words = acquire(slot, streamIndex);
      CudaBuffer view = words.buffer.atOffset(bytes(from));
      int value = random.nextInt();
      int size = 1 << random.nextInt(3);
      if (size == Byte.BYTES) {
        view.fillByteAsync((byte) value, 4L * length, streams[streamIndex]);
        value = (value & 0xFF) * 0x01010101;
      } else if (size == Short.BYTES) {
        view.fillShortAsync((short) value, 2L * length, streams[streamIndex]);
        value = (value & 0xFFFF) * 0x00010001;
      } else {
        view.fillIntAsync(value, length, streams[streamIndex]);
      }
      Arrays.fill(words.expected, from, from + length, value);
    }

    private void copy(int streamIndex, Slot source, int from, int most) throws CudaException {
      Slot target = random.nextBoolean() ? source : any();
      int length = Math.min(most, target.words.expected.length);
      int last = target.words.expected.length - length;
      int near = from + random.nextInt(2 * length + 1) - length;
      move(streamIndex, target, Math.max(0, Math.min(near, last)), source, from, length);
    }

    private void move(int streamIndex, Slot target, int to, Slot source, int from, int length)
        throws CudaException {
      CudaBuffer read = acquire(source, streamIndex).buffer;
      CudaBuffer written = acquire(target, streamIndex).buffer.atOffset(bytes(to));
      written.copyFromAsync(read, bytes(from), bytes(from + length), streams[streamIndex]);
      System.arraycopy(source.words.expected, from, target.words.expected, to, length);
    }

    private void uploadPinned(int streamIndex, Slot slot, int from, int length)
        throws CudaException {
      pinnedFree.synchronize();
      Words words = acquire(slot, streamIndex);
      pinned.clear().put(renew(words, from, length)).flip();
      words.buffer.atOffset(bytes(from)).copyFromAsync(pinned, streams[streamIndex]);
      record(pinnedFree, streamIndex);
    }

    private void downloadPinned(int streamIndex, Slot slot, int from, int length) throws Exception {
      pinnedFree.synchronize();
      CudaBuffer view = acquire(slot, streamIndex).buffer.atOffset(bytes(from));
      view.copyToAsync(pinned.clear().limit(length), streams[streamIndex]);
      waitFor(streamIndex);
      int[] data = new int[length];
      pinned.flip().get(data);
      observe(slot, from, data);
    }

    /** Waits on the host, in one of all the ways, for a stream's work so far. */
    private void waitFor(int streamIndex) throws Exception {
      CudaStream stream = streams[streamIndex];
      int way = random.nextInt(streamIndex == DEFAULT ? 6 : 9);
      if (way < 4) {
        record(start, streamIndex);
        record(event, streamIndex);
      }
      switch (way) {
        case 0:
          event.synchronize();
          break;
        case 1:
          poll(event::query);
          break;
        case 2:
          Threads.join(event.whenDone());
          break;
        case 3:
          Threads.join(Threads.start(event::synchronize));
          note("time runs forward: " + (event.elapsedTimeSince(start) >= 0));
          break;
        case 4:
          CompletableFuture<Void> reached = new CompletableFuture<>();
          if (streamIndex == DEFAULT) {
            device.addCallback(() -> reached.complete(null));
          } else {
            stream.addCallback(() -> reached.complete(null));
          }
          Threads.join(reached);
          break;
        case 5:
          device.synchronize();
          break;
        case 6:
          poll(stream::query);
          break;
        case 7:
          Threads.join(stream.whenDone());
          break;
        default:
          stream.synchronize();
      }
    }

    private void poll(Callable<Integer> query) throws Exception {
      int code;
      while ((code = query.call()) == CudaError.NotReady) {
        LockSupport.parkNanos(20_000);
      }
      assertEquals(CudaError.Success, code);
    }

    private void replayGraph(int streamIndex, Slot slot) throws CudaException {
      Words words = acquire(slot, streamIndex);
      List<Runnable> effects = new ArrayList<>();
      CudaGraph.Recording body =
          () -> {
            for (int i = 0; i < 3; i++) {
              effects.add(sequence.launchAny(random, streams[streamIndex], words, words));
            }
            words.buffer.copyFrom(words.buffer, bytes(1), bytes(4));
            effects.add(() -> System.arraycopy(words.expected, 1, words.expected, 0, 3));
          };
      CudaGraph graph = streams[DEFAULT + 1].record(body);
      try (graph) {
        for (int i = random.nextInt(3); i >= 0; i--) {
          sequence.fold(streams[streamIndex], words, random.nextInt(4));
          graph.launch(streams[streamIndex]);
          replays.incrementAndGet();
          effects.forEach(Runnable::run);
        }
      }
      fails(() -> graph.launch(streams[streamIndex]));
    }

    private void launchOnView(int streamIndex, Slot slot, int at) throws CudaException {
      Words words = acquire(slot, streamIndex);
      CudaGrid grid = new CudaGrid(1, 1, streams[streamIndex]);
      CudaBuffer view = words.buffer.slice(bytes(at), bytes(at + 1));
      for (int value = random.nextInt(5); value >= 0; value--) {
        sequence.fold.launch(grid, view, value);
        words.expected[at] = words.expected[at] * 31 + value;
      }
      view.close();
      fails(() -> sequence.fold.launch(grid, view, 1));
    }

    /** Passes a copy of some words between streams, with nothing but the library to order them. */
    private void useStreamMemory(int streamIndex, Slot slot, int from, int length)
        throws CudaException {
      int[] expected = Arrays.copyOfRange(slot.words.expected, from, from + length);
      try (CudaBuffer memory = streams[1 + random.nextInt(STREAMS - 1)].allocate(bytes(length))) {
        CudaBuffer source = acquire(slot, streamIndex).buffer;
        memory.copyFromAsync(source, bytes(from), bytes(from + length), streams[streamIndex]);
        for (int value = random.nextInt(6); value >= 0; value--) {
          sequence.fold.launch(new CudaGrid(1, 1, streams[random.nextInt(STREAMS)]), memory, value);
          expected[0] = expected[0] * 31 + value;
        }
        if (random.nextBoolean()) {
          int[] data = new int[length];
          memory.copyTo(data);
          assertArrayEquals(expected, data);
          note("stream memory with hash " + Arrays.hashCode(data));
        }
      }
    }

    /** Makes a call that must be refused, in the middle of a run. */
    private void makeMistake(int streamIndex, Slot slot) throws CudaException {
      Words words = acquire(slot, streamIndex);
      CudaStream stream = streams[streamIndex];
      CudaGrid grid = new CudaGrid(1, 1, stream);
      List<Executable> mistakes =
          List.of(
              () -> sequence.fold.launch(grid, words.buffer),
              () -> sequence.fold.launch(grid, words.buffer, 1.5),
              () -> sequence.fold.launch(new CudaGrid(0, 1, stream), words.buffer, 1),
              () -> sequence.fold.launch(new CudaGrid(1, 4096, stream), words.buffer, 1),
              () -> sequence.fold.launch(new CudaGrid(1, 1, 1 << 20, stream), words.buffer, 1),
              () ->
                  sequence.fold.launch(
                      new CudaGrid(1 << 20, 1, stream).cooperative(), words.buffer, 1),
              () -> words.buffer.fillIntAsync(0, SMALL_WORDS + 1, stream),
              () -> words.buffer.atOffset(1).fillIntAsync(0, 1, stream),
              () -> words.buffer.copyFrom(new int[SMALL_WORDS + 1]),
              () -> words.buffer.copyToAsync(IntBuffer.allocate(1), stream),
              () -> pinnedFree.elapsedTimeSince(pinnedFree));
      sequence.fold(stream, words, 1 + random.nextInt(5));
      fails(mistakes.get(random.nextInt(mistakes.size())));
      sequence.fold(stream, words, random.nextInt(5));
    }

    /** Closes a buffer under its queued work. The next one is likely to get its memory. */
    private void replace(int streamIndex, Slot slot) throws CudaException {
      Words old = acquire(slot, streamIndex);
      sequence.fold(streams[streamIndex], old, random.nextInt(5));
      old.close();
      slot.words = new Words(device, old.expected.length);
      slot.streamIndex = SETTLED;
      fails(random.nextBoolean() ? old::verify : () -> sequence.fold(streams[streamIndex], old, 1));
    }

    void fails(Executable call) {
      Exception thrown = assertThrows(Exception.class, call);
      String code = thrown instanceof CudaException ? " code " + ((CudaException) thrown).code : "";
      note(thrown.toString().replace('\n', ' ') + code);
    }

    /**
     * Orders a stream's next work, which the caller must submit, after the last use of a buffer.
     */
    private Words acquire(Slot slot, int streamIndex) throws CudaException {
      int previous = slot.streamIndex;
      slot.streamIndex = streamIndex;
      if (previous == streamIndex || previous == SETTLED) {
        return slot.words;
      }
      if (previous >= FIRST_NON_BLOCKING || streamIndex >= FIRST_NON_BLOCKING) {
        record(event, previous);
        if (streamIndex == DEFAULT) {
          event.synchronize();
        } else {
          streams[streamIndex].waitFor(event);
        }
      } else if (previous != DEFAULT && streamIndex != DEFAULT) {
        // Any launch on the default stream stands between two blocking streams.
        sequence.fold(null, bridge, 1);
      }
      return slot.words;
    }

    private void record(CudaEvent recorded, int streamIndex) throws CudaException {
      if (streamIndex == DEFAULT) {
        recorded.record(device);
      } else {
        recorded.record(streams[streamIndex]);
      }
    }
  }

  private static long bytes(int words) {
    return (long) words * Integer.BYTES;
  }
}
