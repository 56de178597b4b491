package bench;

import com.ibm.cuda.CudaBatch;
import com.ibm.cuda.CudaException;
import com.ibm.cuda.CudaGraph;
import com.ibm.cuda.CudaStream;

/**
 * Batches and graphs against plain launches. Nothing here may read an address or a handle from the
 * library, since that turns batching off.
 */
final class BatchBench {
  private static final String PLAIN = "no batch";

  private final CudaStream stream;
  private final long directStream;

  private BatchBench(CudaStream stream, long directStream) {
    this.stream = stream;
    this.directStream = directStream;
  }

  private static BatchBench onOwnStream() throws CudaException {
    return new BatchBench(new CudaStream(Ferrocuda.DEVICE), Direct.newStream());
  }

  static void batches() throws CudaException {
    Series thousand = new Series(Shape.FOUR, 1000, 1);
    new BatchBench(null, Direct.DEFAULT_STREAM).beat("1,000, default stream", thousand, 3);
    BatchBench bench = onOwnStream();
    bench.beat("1,000, new arguments", thousand, 3);
    bench.beat("1,000, 7 kernels and 2 grids in turn", Series.mixed(1000, 2), 2);
    bench.beat("1,000, 7 kernels and 11 grids in turn", Series.mixed(1000, 11), 2);
    // This period is longer than a stream remembers, so every node is rewritten in full.
    bench.beat("1,000, kernels and grids with no pattern", Series.mixed(1000, 97), 2);
    bench.beat("8, then wait", new Series(Shape.FOUR, 8, 50), 1.5);
    bench.keepUp("1, then wait", new Series(Shape.FOUR, 1, 100));
    bench.keepUp("2, then wait", new Series(Shape.FOUR, 2, 100));
    bench.keepUp("40 kernels of 1 ms", new Series(Shape.MILLISECOND, Settings.scaled(40, 4), 1));
    bench
        .race("plain launches afterwards", thousand)
        .add(Times.OURS, () -> bench.plain(thousand))
        .run(101, 6)
        .row()
        .above(Times.DIRECT, LaunchBench.LAUNCH_LIMIT_NANOS)
        .print();
  }

  static void graphs() throws CudaException {
    BatchBench bench = onOwnStream();
    Series series = new Series(Shape.FOUR, 100, 10);
    Race replay = bench.race("replay 100, then wait", series);
    replay.add(Times.OURS, () -> bench.replay(series, false));
    replay.run(11, 20).row().faster(Times.DIRECT, 4).print();
    Race record = bench.race("record 100, run once, close", series);
    record.add(Times.OURS, () -> bench.replay(series, true));
    record.run().row().faster(Times.DIRECT, Row.NO_TARGET).print();
  }

  private void beat(String label, Series series, double target) {
    Race race = race(label, series).add(Times.OURS, () -> batched(series));
    race.run(11, 20).row().faster(Times.DIRECT, target).print();
  }

  private void keepUp(String label, Series series) {
    Race race = race(label, series).add(Times.OURS, () -> batched(series));
    race.add(PLAIN, () -> plain(series)).run(9, 20).row().slower(PLAIN, 10).print();
  }

  private Race race(String label, Series series) {
    return new Race(label).add(Times.DIRECT, () -> Direct.launches(series, directStream));
  }

  private Contender plain(Series series) throws Exception {
    Rig rig = new Rig(series, stream);
    return rig.contender(rig.burst());
  }

  @SuppressWarnings("try") // A batch works by being open.
  private Contender batched(Series series) throws Exception {
    Rig rig = new Rig(series, stream);
    Series.Step burst = rig.burst();
    return rig.contender(
        first -> {
          try (CudaBatch batch = stream == null ? Ferrocuda.DEVICE.batch() : stream.batch()) {
            burst.run(first);
          }
        });
  }

  /** Replays one burst, from one recording or from a new one each time. */
  private Contender replay(Series series, boolean recordEachTime) throws Exception {
    Rig rig = new Rig(series, stream);
    Series.Step burst = rig.burst();
    CudaGraph.Recording recording = () -> burst.run(0);
    CudaGraph kept = stream.record(recording);
    int[] replays = new int[1];
    Action once =
        () -> {
          CudaGraph graph = recordEachTime ? stream.record(recording) : kept;
          graph.launch(stream);
          stream.synchronize();
          if (recordEachTime) {
            graph.close();
          }
          replays[0]++;
        };
    Contender contender =
        new Contender(
            series.length * series.repeats,
            once.times(series.repeats),
            () -> {
              replays[0] = 0;
              Series.clear(rig.counters);
            },
            () -> series.check(rig.counters, 0, series.length, replays[0]));
    return contender.closing(kept).closing(rig::close);
  }
}
