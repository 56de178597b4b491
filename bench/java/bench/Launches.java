package bench;

import com.ibm.cuda.CudaException;
import java.nio.FloatBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.function.IntFunction;
import java.util.stream.IntStream;

/**
 * Describes a run of launches that ends in a wait. Launches are numbered in steps, which go on from
 * run to run. A kernel's arguments are its counters, the step and the constants, and it adds each
 * scalar to a counter (see bench.cu), so a lost launch or a stale argument shows in the sums.
 */
final class Launches {
  // bench/direct/src/lib.rs repeats these constants, and the order of Before.
  static final int ARGUMENT_WORDS = 17;
  static final int STORED_WORDS = 16;
  static final int EVENTS = 100;

  /** What precedes each launch. A fill or an upload stores the step in the second counter. */
  enum Before {
    NOTHING,
    FILL,
    UPLOAD,
    EVENT
  }

  /** Work that depends on a step. */
  interface Step {
    void run(int step) throws CudaException;
  }

  final int length;
  final int counters;
  final int[] constants;
  List<String> kernels;
  Before before = Before.NOTHING;

  /** How long the host is busy before each launch. */
  int gapNanos;

  boolean ownStream;

  /** Whether every run starts at step 0, as the replays of a graph do. */
  boolean sameSteps;

  /**
   * For each step of a period: the kernel's index, the blocks, and a mask for the step argument.
   */
  int[][] pattern = {{0, 1, -1}};

  Launches(String kernel, int counters, int constants, int length) {
    this.kernels = List.of(kernel);
    this.counters = counters;
    this.constants = IntStream.range(1_000_000, 1_000_000 + constants).toArray();
    this.length = Settings.scaled(length, 100);
  }

  static Launches ofFourArguments(int length) {
    return new Launches("add4", 2, 1, length);
  }

  /** Launches of seven kernels, which add with the weights 1 to 7. */
  static Launches ofSevenKernels(int length, int period, IntFunction<int[]> pattern) {
    Launches launches = ofFourArguments(length);
    launches.kernels = List.of("add4", "add4x2", "add4x3", "add4x4", "add4x5", "add4x6", "add4x7");
    launches.pattern = IntStream.range(0, period).mapToObj(pattern).toArray(int[][]::new);
    return launches;
  }

  static Launches ofDuration(int kernelNanos, int length) {
    Launches launches = new Launches("spin", 2, 1, length);
    launches.constants[0] = kernelNanos;
    return launches;
  }

  int[] at(int step) {
    return pattern[step % pattern.length];
  }

  /** Makes the launches of one run, without the wait. */
  void issue(int firstStep, Step launch) throws CudaException {
    for (int step = firstStep; step < firstStep + length; step++) {
      if (gapNanos > 0) {
        for (long start = System.nanoTime(); System.nanoTime() - start < gapNanos; ) {
          Thread.onSpinWait();
        }
      }
      launch.run(step);
    }
  }

  /** Allocates the counters, and sets them to zero. */
  <M extends Binding.Memory> List<M> allocate(Binding binding, Class<M> type) throws CudaException {
    List<M> memory = new ArrayList<>();
    for (int i = 0; i < counters; i++) {
      memory.add(type.cast(binding.allocate(STORED_WORDS * Integer.BYTES)));
      memory.get(i).copy(FloatBuffer.allocate(STORED_WORDS), true);
    }
    binding.synchronize();
    return memory;
  }

  /** The contender that calls {@code run} with each run's first step, and then checks the sums. */
  Contender contender(List<? extends Binding.Memory> memory, Step run, Action release) {
    int[] steps = {0};
    return new Contender(
        () -> {
          run.run(sameSteps ? 0 : steps[0]);
          steps[0] += length;
        },
        () -> {
          if (!Settings.IDLE_DRIVER) {
            check(memory, steps[0]);
          }
          for (Binding.Memory counter : memory) {
            counter.free();
          }
          release.run();
        });
  }

  private void check(List<? extends Binding.Memory> memory, int steps) throws CudaException {
    int weights = 0;
    int weightedSteps = 0;
    for (int i = 0; i < steps; i++) {
      int step = sameSteps ? i % length : i;
      int weight = (at(step)[0] + 1) * at(step)[1];
      weights += weight;
      weightedSteps += weight * (step & at(step)[2]);
    }
    FloatBuffer word = FloatBuffer.allocate(1);
    for (int i = 0; i < (before == Before.FILL || before == Before.UPLOAD ? 1 : counters); i++) {
      memory.get(i).copy(word, false);
      int expected = i == 0 ? weightedSteps : weights * constants[i - 1];
      Contender.require(
          Float.floatToRawIntBits(word.get(0)) == expected, "counter " + i + " is wrong");
    }
  }
}
