package bench;

import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import org.openjdk.jmh.results.IterationResult;
import org.openjdk.jmh.results.RunResult;
import org.openjdk.jmh.runner.Runner;
import org.openjdk.jmh.runner.RunnerException;
import org.openjdk.jmh.runner.options.Options;
import org.openjdk.jmh.runner.options.OptionsBuilder;
import org.openjdk.jmh.runner.options.TimeValue;
import org.openjdk.jmh.runner.options.VerboseMode;

/**
 * Measures contenders against each other in one JMH run in this JVM. They take turns, an iteration
 * each, so that the driver's drift falls on all alike. One that fails is reported and left out.
 */
final class Race {
  private static final int WARM_UP_ROUNDS = Settings.scaled(2, 1);

  /** The first race of a JVM warms up this much longer, since nothing is compiled yet. */
  private static int warmUpFactor = Settings.scaled(6, 1);

  private final String label;
  private final List<Lane> lanes = new ArrayList<>();

  Race(String label) {
    this.label = label;
  }

  Race add(String name, Callable<Contender> factory) {
    if (Settings.JCUDA || !name.equals(Times.JCUDA)) {
      Report.attempt(label + ", " + name, () -> lanes.add(new Lane(name, factory.call())));
    }
    return this;
  }

  Times run() {
    return run(7, 20);
  }

  /** Gives each contender the given number of turns, each of the given length or one invocation. */
  Times run(int rounds, int millis) {
    Times times = new Times(label);
    if (!lanes.isEmpty()) {
      Report.attempt(
          label, () -> measure(Settings.scaled(rounds, 1), Settings.scaled(millis, 2), times));
    }
    for (Lane lane : lanes) {
      Report.attempt(label + ", " + lane.name, lane.contender.release);
    }
    return times;
  }

  private void measure(int rounds, long millis, Times times) throws RunnerException {
    Options options =
        new OptionsBuilder()
            .include(Turns.class.getName())
            .forks(0)
            .warmupIterations(WARM_UP_ROUNDS * lanes.size())
            .warmupTime(TimeValue.milliseconds(warmUpFactor * millis))
            .measurementIterations(rounds * lanes.size())
            .measurementTime(TimeValue.milliseconds(millis))
            .shouldFailOnError(true)
            .verbosity(VerboseMode.SILENT)
            .build();
    warmUpFactor = 1;
    Turns.schedule(lanes, WARM_UP_ROUNDS + rounds);
    RunResult result = new Runner(options).runSingle();
    int turn = 0;
    for (IterationResult iteration : result.getAggregatedResult().getIterationResults()) {
      Lane lane = lanes.get(turn++ % lanes.size());
      if (!lane.failed) {
        times.add(lane.name, iteration.getPrimaryResult().getScore() / lane.contender.operations);
      }
    }
    times.log();
  }

  /** A contender in this race. */
  final class Lane {
    final String name;
    final Contender contender;
    private boolean failed;

    Lane(String name, Contender contender) {
      this.name = name;
      this.contender = contender;
    }

    void perform(Action action) {
      try {
        if (!failed) {
          action.run();
        }
      } catch (Exception | LinkageError e) {
        failed = true;
        Report.failure(label + ", " + name, e);
      }
    }
  }
}
