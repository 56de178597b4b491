package bench;

import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.function.BiConsumer;

/** Runs of launches. */
final class LaunchBench {
  private static final int LONG_RUN = 1000;

  private LaunchBench() {}

  static void plain() {
    Table table =
        new Table("Time for each launch, with the wait at the end of its run.", Table.JCUDA);
    styles(table, "4 arguments", Launches.ofFourArguments(4000), 1);
    styles(table, "16 arguments", new Launches("add16", 8, 7, 4000), 1);
    BiConsumer<String, Launches> row =
        (label, run) ->
            table.row(label, Binding.race(binding -> binding.launches(run)).run(400, run.length));
    runs(row);
    for (Launches.Before before :
        List.of(Launches.Before.FILL, Launches.Before.EVENT, Launches.Before.UPLOAD)) {
      boolean event = before == Launches.Before.EVENT;
      Launches run = new Launches(event ? "add4" : "addStored", 2, 1, LONG_RUN);
      run.before = before;
      String what = event ? "timed event" : "64-byte " + before.name().toLowerCase(Locale.ROOT);
      row.accept("a " + what + " and a launch", run);
    }
    Launches run = Launches.ofFourArguments(LONG_RUN);
    run.ownStream = true;
    Race race = Binding.race(binding -> Contender.onThreads(8, () -> binding.launches(run)));
    table.row("8 threads, each on its own stream", race.run(800, 8 * run.length));
  }

  static void byKernelLength() {
    Table table = new Table("Time for each launch in runs of 300, by how long the kernel spins.");
    for (int micros : new int[] {1, 2, 4, 10, 100}) {
      Launches run = Launches.ofDuration(1000 * micros, 300);
      table.row(micros + " µs", againstDirect(run, Ferrocuda.Mode.PLAIN).run(300, run.length));
    }
  }

  static void batchesAndGraphs() {
    Table table = new Table("Time for each launch, inside `batch()` or in a graph.");
    BiConsumer<String, Launches> row =
        (label, run) ->
            table.row(label, againstDirect(run, Ferrocuda.Mode.BATCH).run(250, run.length));
    row.accept("1,000, then a wait", Launches.ofFourArguments(LONG_RUN));
    runs(row);
    row.accept("20 kernels of 1 ms", Launches.ofDuration(1_000_000, 20));
    Launches run = Launches.ofFourArguments(100);
    run.ownStream = true;
    run.sameSteps = true;
    table.row(
        "replay a graph of 100", againstDirect(run, Ferrocuda.Mode.REPLAY).run(250, run.length));
    table.row(
        "record 100, run once, close",
        againstDirect(run, Ferrocuda.Mode.RECORD).run(250, run.length));
  }

  static void overhead() {
    Table table =
        new Table(
            "Time for each launch with the queue off, on a driver whose launch does nothing.");
    styles(table, "4 arguments", Launches.ofFourArguments(5000), 1);
    styles(table, "16 arguments", new Launches("add16", 8, 7, 5000), 1);
    styles(table, "16 buffers", new Launches("take16Buffers", 16, 0, 5000), 1);
    // For the direct call, the two constants stand for the struct's two words.
    styles(table, "a struct", new Launches("takeStruct", 2, 2, 5000), 1);
    styles(table, "on each of 4 threads", Launches.ofFourArguments(50_000), 4);
  }

  static Race againstDirect(Launches run, Ferrocuda.Mode mode) {
    return new Race()
        .add(Table.OURS, () -> Ferrocuda.INSTANCE.launches(run, null, mode))
        .add(Table.DIRECT, () -> Direct.INSTANCE.launches(run));
  }

  /** The rows that are measured both plain and in a batch. */
  private static void runs(BiConsumer<String, Launches> row) {
    for (int length : new int[] {64, 16, 8, 2, 1}) {
      row.accept(length + ", then a wait", Launches.ofFourArguments(length));
    }
    String repeated = "300 of 7 kernels and 5 grids, repeated, ";
    row.accept(
        repeated + "a tenth with new arguments",
        Launches.ofSevenKernels(300, 300, i -> new int[] {i % 7, 1 + i % 5, i % 10 == 0 ? -1 : 0}));
    row.accept(
        repeated + "all with new arguments",
        Launches.ofSevenKernels(300, 300, i -> new int[] {i % 7, 1 + i % 5, -1}));
    row.accept(
        "7 kernels and 11 grids, period 77",
        Launches.ofSevenKernels(LONG_RUN, 77, i -> new int[] {i % 7, 1 + i % 11, -1}));
    // The period is a prime, so no two runs start at the same place in it.
    SplittableRandom random = new SplittableRandom(1);
    row.accept(
        "7 kernels and 11 grids, no pattern",
        Launches.ofSevenKernels(
            LONG_RUN, 65_521, i -> new int[] {random.nextInt(7), random.nextInt(1, 12), -1}));
  }

  private static void styles(Table table, String label, Launches run, int threads) {
    Race race = new Race();
    Map<String, Styles.Style> styles = Styles.of(run.kernels.get(0));
    styles.forEach(
        (name, style) ->
            race.add(
                name,
                () ->
                    Contender.onThreads(
                        threads,
                        () -> Ferrocuda.INSTANCE.launches(run, style, Ferrocuda.Mode.PLAIN))));
    for (String other :
        Settings.IDLE_DRIVER ? List.of(Table.DIRECT) : List.of(Table.DIRECT, Table.JCUDA)) {
      race.add(other, () -> Contender.onThreads(threads, () -> Binding.named(other).launches(run)));
    }
    table.rows(label, race.run(1200, run.length), styles.keySet());
  }
}
