package bench;

import java.util.List;
import java.util.concurrent.TimeUnit;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.BenchmarkMode;
import org.openjdk.jmh.annotations.Level;
import org.openjdk.jmh.annotations.Mode;
import org.openjdk.jmh.annotations.OutputTimeUnit;
import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.Setup;
import org.openjdk.jmh.annotations.State;
import org.openjdk.jmh.annotations.TearDown;

/**
 * The JMH benchmark behind every race: each iteration is the next contender's turn. Results are
 * wiped before the last round and checked after it, outside the timed part.
 */
@State(Scope.Thread)
@BenchmarkMode(Mode.AverageTime)
@OutputTimeUnit(TimeUnit.NANOSECONDS)
public class Turns {
  private static List<Race.Lane> lanes;
  private static int rounds;

  private int turn;
  private Race.Lane lane;

  static void schedule(List<Race.Lane> nextLanes, int nextRounds) {
    lanes = nextLanes;
    rounds = nextRounds;
  }

  @Setup(Level.Iteration)
  public void begin() {
    lane = lanes.get(turn % lanes.size());
    lane.perform(lane.contender.beforeEachRound);
    if (inLastRound()) {
      lane.perform(lane.contender.reset);
    }
  }

  @Benchmark
  public void work() {
    lane.perform(lane.contender.work);
  }

  @TearDown(Level.Iteration)
  public void end() {
    if (inLastRound()) {
      lane.perform(lane.contender.check);
    }
    turn++;
  }

  private boolean inLastRound() {
    return turn / lanes.size() == rounds - 1;
  }
}
