package com.ibm.cuda.robustness;

import static com.ibm.cuda.support.CudaAssertions.assertClosed;
import static org.junit.jupiter.api.Assertions.assertDoesNotThrow;
import static org.junit.jupiter.api.Assertions.assertEquals;

import com.ibm.cuda.Cuda;
import com.ibm.cuda.CudaArray;
import com.ibm.cuda.CudaBatch;
import com.ibm.cuda.CudaBuffer;
import com.ibm.cuda.CudaDevice;
import com.ibm.cuda.CudaEvent;
import com.ibm.cuda.CudaException;
import com.ibm.cuda.CudaGraph;
import com.ibm.cuda.CudaGrid;
import com.ibm.cuda.CudaKernel;
import com.ibm.cuda.CudaModule;
import com.ibm.cuda.CudaStream;
import com.ibm.cuda.extensions.Sequence;
import com.ibm.cuda.extensions.Words;
import com.ibm.cuda.support.Backend;
import com.ibm.cuda.support.Threads;
import java.nio.ByteBuffer;
import java.nio.IntBuffer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.TreeMap;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.LongAdder;

/**
 * Sixteen threads doing random things to shared objects, which others close under them. Every
 * result is still known. A thread's private words follow the calls that returned normally. A shared
 * buffer has a colour of its own and is only ever painted that colour, so a write to freed or
 * reused memory shows in another buffer.
 */
@SuppressWarnings("try")
final class StressRound {
  private static final int THREADS = 16;
  private static final int WORDS = 16;

  /** What a thread does at one turn. */
  enum Action {
    ALLOCATE,
    UPLOAD,
    DOWNLOAD,
    FILL,
    PAINT,
    COPY,
    PINNED_COPY,
    PINNED_RELEASE,
    STREAM_MEMORY,
    ARRAY,
    LAUNCH,
    BATCH,
    RECORD,
    REPLAY,
    CALLBACK,
    EVENT,
    CLOSE,
    UNLOAD
  }

  private static final class Painted implements AutoCloseable {
    final CudaBuffer buffer;
    final int words;
    final int colour;

    /** Allocates the stream's memory, or a plain buffer for null. */
    Painted(CudaDevice device, CudaStream stream, Random random) throws CudaException {
      // Mostly small, and now and then large enough to be copied in pieces by several threads.
      words = WORDS + random.nextInt(random.nextInt(12) == 0 ? 1 << 21 : 1 << 12);
      colour = random.nextInt();
      long bytes = (long) words * Integer.BYTES;
      buffer = stream == null ? new CudaBuffer(device, bytes) : stream.allocate(bytes);
      assertDoesNotThrow(
          () -> buffer.copyFrom(coat()), "closing a stream leaves its memory usable");
    }

    int[] coat() {
      int[] coat = new int[words];
      Arrays.fill(coat, colour);
      return coat;
    }

    void verify() throws CudaException {
      int[] actual = new int[words];
      buffer.copyTo(actual);
      assertEquals(-1, Arrays.mismatch(coat(), actual), "first wrong word");
    }

    @Override
    public void close() throws CudaException {
      buffer.close();
    }
  }

  private final CudaDevice device = Backend.device();
  private final Shared<Painted> buffers;
  private final Shared<CudaStream> streams;
  private final Shared<CudaEvent> events;
  private final Shared<CudaModule> modules;
  private final Shared<CudaGraph> graphs;
  private final LongAdder callbacksDue = new LongAdder();
  private final Map<Action, Long> completed = Collections.synchronizedMap(new TreeMap<>());
  private final LongAdder refused = new LongAdder();
  private final long seed;

  StressRound(long seed) throws CudaException {
    this.seed = seed;
    Random random = new Random(seed);
    streams = new Shared<>(6, random, r -> new CudaStream(device, r.nextInt(2), 0));
    buffers = new Shared<>(8, random, this::painted);
    events = new Shared<>(3, random, r -> new CudaEvent(device));
    modules = new Shared<>(3, random, r -> Sequence.load(device));
    graphs = new Shared<>(3, random, this::recordPainting);
  }

  /** Runs for a time, and until every action has worked; closes everything; returns a summary. */
  String run(Duration time) throws Exception {
    long end = System.nanoTime() + time.toNanos();
    AtomicBoolean failed = new AtomicBoolean();
    List<Future<?>> workers = new ArrayList<>();
    for (int i = 0; i < THREADS; i++) {
      Random random = new Random(seed * THREADS + i);
      workers.add(
          Threads.start(
              () -> {
                try (Words mine = new Words(device, WORDS)) {
                  while (!failed.get()
                      && (System.nanoTime() < end || completed.size() < Action.values().length)) {
                    takeTurn(random, mine);
                  }
                } catch (Exception | AssertionError e) {
                  failed.set(true);
                  throw e;
                }
              }));
    }
    for (Future<?> worker : workers) {
      worker.get();
    }
    for (Shared<?> shared : List.of(graphs, modules, events, streams, buffers)) {
      shared.closeAll();
    }
    device.synchronize();
    assertEquals(0, callbacksDue.sum(), "callbacks that did not run exactly once");
    return completed + ", and " + refused + " met a closed object";
  }

  private void takeTurn(Random random, Words mine) throws Exception {
    Action action = Action.values()[random.nextInt(Action.values().length)];
    try {
      perform(action, random, mine);
      completed.merge(action, 1L, Long::sum);
    } catch (IllegalStateException closed) {
      assertClosed(
          () -> {
            throw closed;
          });
      refused.increment();
      device.synchronize();
      mine.verify();
    }
  }

  private void perform(Action action, Random random, Words mine) throws Exception {
    Painted shared = buffers.any(random);
    CudaStream stream = streams.any(random);
    CudaStream orDefault = random.nextInt(4) == 0 ? null : stream;
    switch (action) {
      case ALLOCATE:
        try (Painted fresh = painted(random)) {
          paint(random, fresh, orDefault);
          fresh.verify();
        }
        break;
      case UPLOAD:
        shared.buffer.copyFrom(shared.coat());
        break;
      case DOWNLOAD:
        shared.verify();
        break;
      case FILL:
        shared.buffer.fillIntAsync(shared.colour, shared.words, orDefault);
        break;
      case PAINT:
        try (CudaBatch batch = stream.batch()) {
          for (int i = random.nextInt(20); i >= 0; i--) {
            paint(random, buffers.any(random), stream);
          }
        }
        break;
      case COPY:
        mine.buffer.copyFromAsync(shared.buffer, 0, mine.buffer.getLength(), orDefault);
        Arrays.fill(mine.expected, shared.colour);
        finish(orDefault, mine);
        break;
      case PINNED_COPY:
        copyThroughPinnedMemory(random, stream, mine);
        break;
      case STREAM_MEMORY:
        passThroughStreamMemory(random, stream, orDefault, mine);
        break;
      case PINNED_RELEASE:
        releaseUnderACopy(random, orDefault, mine);
        break;
      case ARRAY:
        passThroughArrays(random, stream, orDefault);
        break;
      case LAUNCH:
        sequence(random).run(random, orDefault, mine, 1 + random.nextInt(10));
        finish(orDefault, mine);
        break;
      case BATCH:
        try (CudaBatch batch = orDefault == null ? device.batch() : stream.batch()) {
          sequence(random).run(random, orDefault, mine, 1 + random.nextInt(100));
        }
        finish(orDefault, mine);
        break;
      case RECORD:
        graphs.replace(random);
        break;
      case REPLAY:
        graphs.any(random).launch(orDefault);
        break;
      case CALLBACK:
        stream.addCallback(callbacksDue::decrement);
        callbacksDue.increment();
        break;
      case EVENT:
        CudaEvent event = events.any(random);
        event.record(stream);
        streams.any(random).waitFor(event);
        event.whenDone().get();
        break;
      case CLOSE:
        List.of(buffers, streams, events).get(random.nextInt(3)).replace(random);
        break;
      case UNLOAD:
        modules.replace(random);
        break;
    }
  }

  private void copyThroughPinnedMemory(Random random, CudaStream stream, Words mine)
      throws Exception {
    int[] fresh = random.ints(WORDS).toArray();
    long bytes = mine.buffer.getLength();
    mine.buffer.copyFromAsync(
        Cuda.allocatePinnedHostBuffer(bytes).asIntBuffer().put(fresh).flip(), stream);
    mine.expect(fresh);
    IntBuffer back = Cuda.allocatePinnedHostBuffer(bytes).asIntBuffer();
    mine.buffer.copyToAsync(back, stream);
    stream.whenDone().get();
    mine.verify(back);
  }

  private void passThroughStreamMemory(
      Random random, CudaStream owner, CudaStream other, Words mine) throws CudaException {
    int[] fresh = random.ints(WORDS).toArray();
    try (CudaBuffer temporary = owner.allocate(mine.buffer.getLength());
        CudaBuffer view = mine.buffer.on(owner)) {
      temporary.copyFrom(fresh);
      sequence(random).fold.launch(new CudaGrid(1, 1, other), temporary, 1);
      fresh[0] = fresh[0] * 31 + 1;
      view.copyFrom(temporary, 0, temporary.getLength());
      mine.expect(fresh);
    }
    finish(owner, mine);
  }

  private void releaseUnderACopy(Random random, CudaStream stream, Words mine)
      throws CudaException {
    int[] fresh = random.ints(WORDS).toArray();
    ByteBuffer pinned = Cuda.allocatePinnedHostBuffer(random.nextBoolean() ? 4 * WORDS : 200_000);
    mine.buffer.copyFromAsync(pinned.asIntBuffer().put(fresh).flip(), stream);
    mine.expect(fresh);
    Cuda.releasePinnedHostBuffer(pinned);
    finish(stream, mine);
    pinned.putInt(0, -1);
  }

  private void passThroughArrays(Random random, CudaStream owner, CudaStream other)
      throws CudaException {
    int[] values = random.ints(1 + random.nextInt(1 << 15)).toArray();
    try (CudaArray<int[]> array = owner.upload(values)) {
      sequence(random).fold.launch(new CudaGrid(1, 1, other), array, 1);
      values[0] = values[0] * 31 + 1;
      assertEquals(-1, Arrays.mismatch(values, array.toArray()), "first wrong word");
    }
  }

  private Painted painted(Random random) throws CudaException {
    return new Painted(device, random.nextBoolean() ? streams.any(random) : null, random);
  }

  private void finish(CudaStream stream, Words mine) throws CudaException {
    if (stream != null) {
      stream.synchronize();
    }
    mine.verify();
  }

  private CudaGraph recordPainting(Random random) throws CudaException {
    Painted target = buffers.any(random);
    return streams
        .any(random)
        .record(
            () -> {
              paint(random, target, null);
              target.buffer.fillIntAsync(target.colour, WORDS, null);
            });
  }

  private void paint(Random random, Painted target, CudaStream stream) throws CudaException {
    new CudaKernel(modules.any(random), "paint")
        .launch(new CudaGrid(1, 4, stream), target.buffer, target.colour, WORDS);
  }

  private Sequence sequence(Random random) throws CudaException {
    return new Sequence(modules.any(random));
  }
}
