package bench;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;

/**
 * Times contenders against each other. They take short turns, so that the driver's drift falls on
 * all alike. One that throws, or whose results are wrong, is reported and has NaN for its time.
 */
final class Race {
  private static final int TURN_NANOS = 1_000_000;
  private static final int LEAST_TURNS = Settings.scaled(5, 1);

  /** ferrocuda builds its graphs only once it has seen the same run several times. */
  private static final int WARM_UP_RUNS = Settings.scaled(12, 4);

  /** The first race of a JVM warms up this much longer, since nothing is compiled yet. */
  private static long firstWarmUpNanos = Settings.scaled(200_000_000, 0);

  private final List<Entry> entries = new ArrayList<>();

  Race add(String name, Callable<Contender> factory) {
    Entry entry = new Entry(name);
    entries.add(entry);
    entry.attempt(() -> entry.contender = factory.call());
    return this;
  }

  /**
   * Warms up for about a quarter of the time given, and then measures for all of it. Gives each
   * contender's median in nanoseconds for each of the operations that a run has.
   */
  Map<String, Double> run(int millis, int operations) {
    long nanos = Settings.scaled(millis, 0) * 1_000_000L;
    for (Entry entry : entries) {
      entry.attempt(() -> entry.warmUp(firstWarmUpNanos + nanos / 4 / entries.size()));
    }
    firstWarmUpNanos = 0;
    long start = System.nanoTime();
    for (int turns = 0; turns < LEAST_TURNS || System.nanoTime() - start < nanos; turns++) {
      entries.forEach(entry -> entry.attempt(() -> entry.times.add(entry.turn() / operations)));
    }
    Map<String, Double> medians = new HashMap<>();
    for (Entry entry : entries) {
      entry.attempt(() -> entry.contender.finish.run());
      medians.put(entry.name, entry.failed ? Double.NaN : median(entry.times));
    }
    return medians;
  }

  static double median(List<Double> values) {
    double[] sorted = values.stream().mapToDouble(value -> value).sorted().toArray();
    return (sorted[(sorted.length - 1) / 2] + sorted[sorted.length / 2]) / 2;
  }

  private static final class Entry {
    final String name;
    final List<Double> times = new ArrayList<>();
    Contender contender;
    boolean failed;
    int runsInTurn = 1;

    Entry(String name) {
      this.name = name;
    }

    void attempt(Action action) {
      failed = failed || !Failures.attempt(name, action);
    }

    /** Also finds how many runs fill a turn. */
    void warmUp(long nanos) throws Exception {
      int least = name.equals(Table.JCUDA) || name.startsWith(Table.DIRECT) ? 1 : WARM_UP_RUNS;
      long start = System.nanoTime();
      for (int runs = 0; runs < least || System.nanoTime() - start < nanos; ) {
        runs += runsInTurn;
        runsInTurn = (int) Math.ceil(TURN_NANOS / turn());
      }
    }

    /** Gives the mean time of a run. */
    double turn() throws Exception {
      contender.prepare.run();
      long start = System.nanoTime();
      for (int i = 0; i < runsInTurn; i++) {
        contender.run.run();
      }
      return (double) (System.nanoTime() - start) / runsInTurn;
    }
  }
}
