package bench;

import static bench.Settings.KIB;
import static bench.Settings.MIB;

import com.ibm.cuda.CudaException;
import java.util.Arrays;
import java.util.SplittableRandom;

/** Allocation, alone and as part of a whole job. */
final class JobBench {
  private static final double ALLOCATION_TARGET = 20;

  /** Bytes in each array, and the target over JCuda. */
  private static final int[][] JOBS = {{4 * KIB, 3}, {MIB, 2}, {16 * MIB, 3}, {256 * MIB, 5}};

  private JobBench() {}

  @SuppressWarnings("try") // The neighbour works by being there.
  static void allocation() throws CudaException {
    for (int size : new int[] {4 * KIB, MIB, 64 * MIB}) {
      int[] sizes = new int[32];
      Arrays.fill(sizes, Settings.scaled(size));
      allocation(Units.size(sizes[0]), sizes, ALLOCATION_TARGET).chart("Allocate").print();
    }
    int[] varying =
        new SplittableRandom(1)
            .doubles(Settings.scaled(256, 16), 12, 26)
            .mapToInt(power -> Settings.scaled((int) Math.pow(2, power)))
            .toArray();
    allocation("random, 4 KiB to 64 MiB", varying, ALLOCATION_TARGET).print();
    // The driver carves small blocks out of a larger one, which a neighbour keeps mapped.
    try (Binding.Memory neighbour = Ferrocuda.INSTANCE.allocate(4 * KIB)) {
      allocation("4 KiB beside a live one", new int[] {4 * KIB}, Row.NO_TARGET).print();
    }
  }

  static void saxpy() throws Exception {
    byte[] image = Ptx.SAXPY.image();
    for (int[] job : JOBS) {
      int bytes = Settings.scaled(job[0], 8 * KIB);
      Job data = new Job(bytes / Float.BYTES);
      Binding.Entry entry =
          binding -> {
            Binding.Saxpy saxpy = binding.load(image);
            Action work = () -> data.run(binding, saxpy);
            return apart(binding, new Contender(1, work, data::wipe, data::check).closing(saxpy));
          };
      Times times = Binding.race(Units.size(bytes), entry).run(7, 30);
      times.row().faster(Times.JCUDA, job[1]).chart("saxpy job").print();
    }
  }

  private static Row allocation(String label, int[] sizes, double target) {
    float[] data = new float[sizes[0] / Float.BYTES];
    Binding.Entry entry =
        binding -> {
          Action work =
              () -> {
                for (int size : sizes) {
                  binding.allocate(size).close();
                }
              };
          Action check =
              () -> {
                try (Binding.Memory memory = binding.allocate(sizes[0])) {
                  memory.clear();
                  memory.upload(data, data.length);
                  Floats.check(memory, data, data.length, Floats::at);
                }
              };
          return apart(binding, new Contender(sizes.length, work, () -> Floats.fill(data), check));
        };
    return Binding.race(label, entry).run().row().faster(Times.JCUDA, target);
  }

  /**
   * Lets each binding meet the driver as it would alone in a process. Blocks in ferrocuda's cache
   * would keep the driver's memory mapped for JCuda, so the cache is emptied before JCuda's turn,
   * and one untimed invocation fills it again before ferrocuda's.
   */
  private static Contender apart(Binding binding, Contender contender) {
    return contender.beforeEachRound(
        binding instanceof Ferrocuda ? contender.work : Ferrocuda.DEVICE::getFreeMemory);
  }
}
