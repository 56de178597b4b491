package bench;

import com.ibm.cuda.Cuda;
import com.ibm.cuda.CudaException;
import java.nio.ByteOrder;
import java.nio.FloatBuffer;
import java.util.Arrays;
import java.util.Iterator;
import java.util.List;

/** Copies of floats in one direction, each of them waited for. */
final class CopyBench {
  private static final int LARGEST = Settings.scaled(1 << 30, 2 << 20);

  private CopyBench() {}

  static void run() throws CudaException {
    Table table =
        new Table("Time for a copy of a `float[]`, and the wait.", Table.PINNED, Table.JCUDA);
    FloatBuffer pinned = Direct.INSTANCE.pinned(LARGEST);
    rows(table, 1, pinned, 64, 4 << 10, 64 << 10, 256 << 10, 1 << 20, 16 << 20, 256 << 20, 1 << 30);
    rows(table, 8, null, 64 << 10, 1 << 20, 32 << 20);

    table = new Table("Time for a queued copy. Here both copy pinned memory.");
    FloatBuffer ours =
        Cuda.allocatePinnedHostBuffer(64 << 20).order(ByteOrder.nativeOrder()).asFloatBuffer();
    for (boolean up : new boolean[] {true, false}) {
      for (int bytes : new int[] {1 << 20, Math.min(64 << 20, LARGEST)}) {
        Race race =
            new Race()
                .add(Table.OURS, () -> copies(Ferrocuda.INSTANCE, ours, bytes, up, true))
                .add(Table.DIRECT, () -> copies(Direct.INSTANCE, pinned, bytes, up, true));
        table.row(label(up, bytes), race.run(150, copiesInRun(bytes)));
      }
    }
  }

  static void onTwoCores() {
    Table table =
        new Table("Time for a copy of a `float[]`, and the wait, on 2 cores.", Table.JCUDA);
    rows(table, 1, null, 1 << 20, 16 << 20, 256 << 20);
    rows(table, 8, null, 16 << 20);
  }

  /** The sizes rise. The contenders copy the same arrays, of which each thread has its own. */
  private static void rows(Table table, int threads, FloatBuffer pinned, int... sizes) {
    float[][] arrays = new float[threads][Math.min(sizes[sizes.length - 1], LARGEST) / Float.BYTES];
    for (boolean up : new boolean[] {true, false}) {
      for (int bytes :
          Arrays.stream(sizes).map(size -> Math.min(size, LARGEST)).distinct().toArray()) {
        Race race =
            Binding.race(
                binding -> {
                  Iterator<float[]> next = List.of(arrays).iterator();
                  return Contender.onThreads(
                      threads,
                      () -> copies(binding, FloatBuffer.wrap(next.next()), bytes, up, false));
                });
        if (pinned != null) {
          race.add(Table.PINNED, () -> copies(Direct.INSTANCE, pinned, bytes, up, false));
        }
        String label =
            label(up, bytes) + (threads == 1 ? "" : " on each of " + threads + " threads");
        table.row(label, race.run(250, copiesInRun(bytes)));
      }
    }
  }

  static String label(boolean up, int bytes) {
    return (up ? "up " : "down ") + Table.size(bytes);
  }

  static int copiesInRun(int bytes) {
    return Settings.scaled(Math.max(1, Math.min(64, (32 << 20) / bytes)), 2);
  }

  static Contender copies(Binding binding, FloatBuffer all, int bytes, boolean up, boolean queued)
      throws CudaException {
    FloatBuffer host = all.duplicate().limit(bytes / Float.BYTES);
    Binding.Memory memory = binding.allocate(bytes);
    // A download to an array is complete on return. Any other copy may still be under way.
    boolean waitForEach = !queued && (up || host.isDirect());
    int copies = copiesInRun(bytes);
    return new Contender(
        () -> {
          for (int i = 1; i <= copies; i++) {
            memory.copy(host, up);
            if (waitForEach || (queued && i == copies)) {
              binding.synchronize();
            }
          }
        },
        () -> {
          Floats.checkRoundTrip(binding, memory, host);
          memory.free();
        });
  }
}
