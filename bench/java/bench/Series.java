package bench;

import com.ibm.cuda.CudaException;
import java.util.List;

/**
 * The launches of one timed invocation: bursts, each followed by a wait. Every launch gets the next
 * step as an argument, and steps carry on across invocations, so no two launches are alike. In a
 * mixed series the step also picks the kernel and the grid, with a period that the groups of a
 * batch do not line up with.
 */
final class Series {
  private static final List<String> MIXED_KERNELS =
      List.of("add4", "add4x2", "add4x3", "add4x4", "add4x5", "add4x6", "add4x7");

  /** Launches the work that begins at the given step. */
  interface Step {
    void run(int step) throws CudaException;
  }

  /** Waits for the device. */
  interface Wait {
    void run() throws CudaException;
  }

  final Shape shape;
  final int length;
  final int repeats;
  private final int grids;

  Series(Shape shape, int length, int repeats) {
    this(shape, length, repeats, 1);
  }

  private Series(Shape shape, int length, int repeats, int grids) {
    this.shape = shape;
    this.length = Settings.scaled(length, 100);
    this.repeats = Settings.scaled(repeats, 2);
    this.grids = grids;
  }

  static Series mixed(int length, int grids) {
    return new Series(Shape.FOUR, length, 1, grids);
  }

  /** A launch uses number {@code step % size}, which weighs its sums by that number plus one. */
  List<String> kernels() {
    return grids > 1 ? MIXED_KERNELS : List.of(shape.kernel);
  }

  /** A launch has {@code 1 + step % grids()} blocks of one thread. */
  int grids() {
    return grids;
  }

  Step burst(Step launch) {
    return first -> {
      for (int i = 0; i < length; i++) {
        launch.run(first + i);
      }
    };
  }

  Step bursts(Step burst, Wait wait) {
    return first -> {
      for (int i = 0; i < repeats; i++) {
        burst.run(first + i * length);
        wait.run();
      }
    };
  }

  /** Times the invocation, and checks that the counters hold the sums of all its arguments. */
  Contender contender(Counter[] counters, Step invocation) {
    int launches = length * repeats;
    int[] steps = new int[2]; // The first since the counters were cleared, and the next.
    Contender contender =
        new Contender(
            launches,
            () -> {
              invocation.run(steps[1]);
              steps[1] += launches;
            },
            () -> {
              steps[0] = steps[1];
              clear(counters);
            },
            () -> check(counters, steps[0], steps[1], 1));
    for (Counter counter : counters) {
      contender.closing(counter);
    }
    return contender;
  }

  static void clear(Counter[] counters) throws CudaException {
    for (Counter counter : counters) {
      counter.clear();
    }
  }

  /**
   * Checks the counters after the given steps ran the given number of times. With an idle launch
   * they must be untouched, which shows that no kernel's time is in the figure.
   */
  void check(Counter[] counters, int from, int to, int times) throws CudaException {
    int[] sums = new int[counters.length];
    int[] constants = shape.constants();
    int kernels = kernels().size();
    for (int step = from; step < to && !Settings.IDLE_LAUNCH; step++) {
      int weight = times * (1 + step % kernels) * (1 + step % grids());
      for (int i = 0; i < sums.length; i++) {
        sums[i] += weight * (i == 0 ? step : constants[i - 1]);
      }
    }
    for (int i = 0; i < sums.length; i++) {
      Contender.requireEqual(sums[i], counters[i].read());
    }
  }
}
