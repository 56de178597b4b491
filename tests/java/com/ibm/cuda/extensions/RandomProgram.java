package com.ibm.cuda.extensions;

import static org.junit.jupiter.api.Assertions.assertAll;

import com.ibm.cuda.CudaBatch;
import com.ibm.cuda.CudaBuffer;
import com.ibm.cuda.CudaDevice;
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
import java.util.List;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;

/**
 * A program that depends on its seed alone, over the default stream, two blocking streams and two
 * non-blocking ones. It is free of races: a buffer passes from one stream to another only through
 * an event, a wait on the host, or the order that the default stream gives. It leans on that last
 * wherever it can, because there nothing but the launch itself tells a batch to submit.
 */
final class RandomProgram implements AutoCloseable {
  private static final int DEFAULT = 0;
  private static final int FIRST_NON_BLOCKING = 3;
  private static final int LANES = 5;
  private static final int BUFFERS = 5;
  private static final int WORDS = 6;
  private static final int LONGEST_RUN = 200;

  private final CudaDevice device;
  private final Random random;

  /** Decides where batches open and close, apart from the rest; null for no batches. */
  private final Random batching;

  private final List<CudaBatch> batches = new ArrayList<>();
  private final CudaStream[] streams = new CudaStream[LANES];
  private final Words[] buffers = new Words[BUFFERS];
  private final int[] lastLane = new int[BUFFERS];
  private final Words defaultStreamOnly;
  private final CudaEvent event;
  private final IntBuffer pinned;
  private final List<String> observed = new ArrayList<>();
  private CudaModule module;
  private Sequence sequence;

  RandomProgram(CudaDevice device, long seed, boolean batched) throws CudaException {
    this.device = device;
    random = new Random(seed);
    batching = batched ? new Random(~seed) : null;
    for (int lane = DEFAULT + 1; lane < LANES; lane++) {
      createStream(lane);
    }
    for (int i = 0; i < BUFFERS; i++) {
      buffers[i] = new Words(device, WORDS);
    }
    defaultStreamOnly = new Words(device, 1);
    event = new CudaEvent(device);
    pinned = ExtensionTest.pinnedWords();
    loadModule();
  }

  /** Runs the program, checking each download against Java's sums, and returns all of them. */
  List<String> run(int steps) throws CudaException {
    for (int step = 0; step < steps; step++) {
      int lane = random.nextInt(LANES);
      if (batching != null) {
        rearrangeBatches(lane);
      }
      int buffer = random.nextInt(BUFFERS);
      if (random.nextInt(10) < 7) {
        launchRun(lane, buffer);
      } else if (random.nextInt(4) > 0) {
        otherOperation(lane, buffer);
      } else {
        Threads.join(Threads.start(() -> otherOperation(lane, buffer)));
      }
    }
    for (int buffer = 0; buffer < BUFFERS; buffer++) {
      download(buffer);
    }
    defaultStreamOnly.verify();
    return observed;
  }

  private void rearrangeBatches(int lane) throws CudaException {
    if (batching.nextInt(3) > 0) {
      batches.add(lane == DEFAULT ? device.batch() : streams[lane].batch());
    }
    while (!batches.isEmpty() && batching.nextInt(12) < batches.size()) {
      batches.remove(batching.nextInt(batches.size())).close();
    }
  }

  private void launchRun(int lane, int buffer) throws CudaException {
    Words target = acquire(buffer, lane);
    Words source = random.nextBoolean() ? target : acquire(random.nextInt(BUFFERS), lane);
    // Short lengths come again and again, as in a real loop, so that chains are reused.
    int launches =
        random.nextInt(4) == 0 ? 1 + random.nextInt(LONGEST_RUN) : 1 + 3 * random.nextInt(4);
    for (int i = 0; i < launches; i++) {
      if (random.nextInt(200) == 0) {
        sequence.launchFold(new CudaGrid(1, 1, streams[lane]).cooperative(), target, i).run();
      } else {
        sequence.launchAny(random, streams[lane], target, source).run();
      }
    }
  }

  private void otherOperation(int lane, int buffer) throws CudaException {
    CudaStream stream = streams[lane];
    int another = (buffer + 1) % BUFFERS;
    int value = random.nextInt();
    switch (random.nextInt(12)) {
      case 0:
        acquire(buffer, DEFAULT).upload(random);
        break;
      case 1:
        acquire(buffer, DEFAULT).buffer.fillInt(value, WORDS);
        Arrays.fill(buffers[buffer].expected, value);
        break;
      case 2:
        CudaBuffer source = acquire(another, DEFAULT).buffer;
        acquire(buffer, DEFAULT).buffer.copyFrom(source, 0, source.getLength());
        buffers[buffer].expect(buffers[another].expected);
        break;
      case 3:
        acquire(buffer, lane).fillAsync(value, stream);
        break;
      case 4:
        acquire(buffer, lane).copyAsync(acquire(another, lane), stream);
        break;
      case 5:
        downloadUntilCallback(lane, buffer);
        break;
      case 6:
        replayGraph(stream, acquire(buffer, lane));
        break;
      case 7:
        buffers[buffer].close();
        buffers[buffer] = new Words(device, WORDS);
        break;
      case 8:
        replaceStreamOrModule(lane);
        break;
      default:
        download(buffer);
    }
  }

  private void download(int buffer) throws CudaException {
    acquire(buffer, DEFAULT).buffer.copyTo(pinned.clear().limit(WORDS));
    observe(buffer);
  }

  private void downloadUntilCallback(int lane, int buffer) throws CudaException {
    acquire(buffer, lane).buffer.copyToAsync(pinned.clear().limit(WORDS), streams[lane]);
    CompletableFuture<Void> reached = new CompletableFuture<>();
    if (lane == DEFAULT) {
      device.addCallback(() -> reached.complete(null));
    } else {
      streams[lane].addCallback(() -> reached.complete(null));
    }
    Threads.join(reached);
    observe(buffer);
  }

  private void observe(int buffer) {
    buffers[buffer].verify(pinned);
    observed.add(Arrays.toString(IntStream.range(0, WORDS).map(pinned::get).toArray()));
  }

  private void replayGraph(CudaStream stream, Words words) throws CudaException {
    List<Runnable> effects = new ArrayList<>();
    CudaGraph.Recording body =
        () -> {
          for (int i = 0; i < 3; i++) {
            effects.add(sequence.launchAny(random, stream, words, words));
          }
        };
    try (CudaGraph graph = streams[DEFAULT + 1].record(body)) {
      graph.launch(stream);
      effects.forEach(Runnable::run);
    }
  }

  private void replaceStreamOrModule(int lane) throws CudaException {
    if (lane == DEFAULT) {
      module.unload();
      loadModule();
    } else {
      streams[lane].close();
      device.synchronize();
      createStream(lane);
    }
  }

  /** Orders a lane's next work after the last use of a buffer. */
  private Words acquire(int buffer, int lane) throws CudaException {
    int previous = lastLane[buffer];
    lastLane[buffer] = lane;
    if (previous == lane) {
      return buffers[buffer];
    }
    if (previous >= FIRST_NON_BLOCKING || lane >= FIRST_NON_BLOCKING) {
      orderByEvent(previous, lane);
    } else if (previous != DEFAULT && lane != DEFAULT) {
      // Any launch on the default stream stands between two blocking streams.
      sequence.fold(null, defaultStreamOnly, 1);
    }
    return buffers[buffer];
  }

  private void orderByEvent(int earlier, int later) throws CudaException {
    if (earlier == DEFAULT) {
      event.record(device);
    } else {
      event.record(streams[earlier]);
    }
    if (later == DEFAULT) {
      event.synchronize();
    } else {
      streams[later].waitFor(event);
    }
  }

  private void createStream(int lane) throws CudaException {
    int flags = lane < FIRST_NON_BLOCKING ? CudaStream.FLAG_DEFAULT : CudaStream.FLAG_NON_BLOCKING;
    streams[lane] = new CudaStream(device, flags, 0);
  }

  private void loadModule() throws CudaException {
    module = Sequence.load(device);
    sequence = new Sequence(module);
  }

  @Override
  public void close() {
    List<AutoCloseable> owned = new ArrayList<>(batches);
    owned.addAll(Arrays.asList(streams).subList(DEFAULT + 1, LANES));
    owned.addAll(List.of(buffers));
    owned.addAll(List.of(defaultStreamOnly, event, module));
    assertAll(owned.stream().map(resource -> resource::close));
  }
}
