package bench;

import com.ibm.cuda.CudaException;
import com.ibm.cuda.CudaStream;
import java.nio.FloatBuffer;
import java.util.Arrays;
import java.util.SplittableRandom;
import java.util.stream.DoubleStream;

/** Allocation, alone and as part of a whole job. */
final class JobBench {
  private static final int BLOCK = 256;

  private JobBench() {}

  static void saxpy() {
    Table table =
        new Table(
            "Time for two allocations, two uploads, saxpy, a download and two releases.",
            Table.PINNED,
            Table.JCUDA);
    for (int bytes :
        Settings.QUICK ? new int[] {4 << 10} : new int[] {4 << 10, 1 << 20, 16 << 20, 256 << 20}) {
      FloatBuffer[] arrays = new FloatBuffer[3];
      FloatBuffer[] pinned = new FloatBuffer[3];
      Arrays.setAll(arrays, i -> FloatBuffer.allocate(bytes / Float.BYTES));
      Arrays.setAll(pinned, i -> Direct.INSTANCE.pinned(bytes));
      Race race = Binding.race(binding -> job(binding, arrays[0], arrays[1], arrays[2]));
      race.add(Table.PINNED, () -> job(Direct.INSTANCE, pinned[0], pinned[1], pinned[2]));
      table.row(Table.size(bytes), race.run(600, 1));
    }
  }

  static void allocation() throws CudaException {
    Table table = new Table("Time to allocate and release.", Table.JCUDA);
    for (int bytes : new int[] {4 << 10, 1 << 20, 64 << 20}) {
      allocation(table, Table.size(bytes), bytes);
    }
    DoubleStream powers = new SplittableRandom(1).doubles(Settings.scaled(256, 4), 12, 26);
    int[] random = powers.mapToInt(power -> (int) Math.pow(2, power)).toArray();
    allocation(table, "random, 4 KiB to 64 MiB", random);
    allocationOnAStream(table, "on a stream, 4 KiB", 4 << 10);
    allocationOnAStream(table, "on a stream, random", random);
    // The driver carves small blocks out of a larger one, which a neighbor keeps mapped.
    Binding.Memory neighbor = Direct.INSTANCE.allocate(4 << 10);
    allocation(table, "4 KiB beside a live one", 4 << 10);
    neighbor.free();
  }

  private static void allocation(Table table, String label, int... sizes) {
    Binding.Work work =
        binding ->
            alone(
                binding,
                () -> {
                  for (int bytes : sizes) {
                    binding.allocate(bytes).free();
                  }
                },
                () -> {
                  Binding.Memory memory = binding.allocate(sizes[0]);
                  Floats.checkRoundTrip(
                      binding, memory, FloatBuffer.allocate(sizes[0] / Float.BYTES));
                  memory.free();
                });
    table.row(label, Binding.race(work).run(250, sizes.length));
  }

  private static void allocationOnAStream(Table table, String label, int... sizes)
      throws CudaException {
    Direct.INSTANCE.synchronize();
    long pool = Direct.poolCreate();
    long theirs = Direct.streamCreate();
    Action direct =
        () -> {
          for (int bytes : sizes) {
            Direct.allocateAndFreeAsync(pool, bytes, theirs);
          }
        };
    CudaStream stream = new CudaStream(Ferrocuda.DEVICE);
    Action ours =
        () -> {
          for (int bytes : sizes) {
            stream.allocate(bytes).close();
          }
        };
    Race race =
        new Race()
            .add(Table.OURS, () -> new Contender(ours, stream::close))
            .add(Table.DIRECT, () -> new Contender(direct, () -> Direct.streamDestroy(theirs)));
    table.row(label, race.run(250, sizes.length));
  }

  private static Contender job(Binding binding, FloatBuffer x, FloatBuffer y, FloatBuffer result) {
    Floats.fill(x, 1);
    Floats.fill(y, 3);
    int count = x.limit();
    Action job =
        () -> {
          Binding.Memory deviceX = binding.allocate((long) count * Float.BYTES);
          Binding.Memory deviceY = binding.allocate((long) count * Float.BYTES);
          deviceX.copy(x, true);
          deviceY.copy(y, true);
          binding.launch("saxpy", (count + BLOCK - 1) / BLOCK, BLOCK, deviceY, deviceX, 2f, count);
          deviceY.copy(result, false);
          if (result.isDirect()) {
            binding.synchronize();
          }
          deviceX.free();
          deviceY.free();
        };
    return alone(
        binding,
        job,
        () -> {
          Floats.fill(result, 0);
          job.run();
          Floats.check(result, 5);
        });
  }

  /**
   * Lets a binding meet the driver as it would alone in a process. The blocks that ferrocuda keeps
   * for reuse would keep the driver's memory mapped for the others, so they are given back before
   * another's turn, and one untimed run gets them again before ferrocuda's.
   */
  private static Contender alone(Binding binding, Action run, Action check) {
    Contender contender = new Contender(run, check);
    contender.prepare = binding instanceof Ferrocuda ? run : Ferrocuda.DEVICE::getFreeMemory;
    return contender;
  }
}
