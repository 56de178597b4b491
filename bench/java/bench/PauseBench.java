package bench;

import com.ibm.cuda.CudaBuffer;
import com.ibm.cuda.CudaGrid;
import com.ibm.cuda.CudaKernel;
import java.util.Arrays;

/**
 * The longest that an allocating thread stands still while another copies, in a heap with little
 * room to spare. The figure is a maximum, so it is taken by that thread and not by JMH.
 */
final class PauseBench {
  private static final String QUIET = "no copy";
  private static final double LIMIT_NANOS = 10e6;
  private static final int WINDOW_NANOS = Settings.scaled(2_000_000_000, 100_000_000);

  /** Work to watch, and the check of its data. */
  private interface Scene {
    Contender stage(Binding binding, Binding.Memory memory) throws Exception;
  }

  private final float[] host = new float[Settings.scaled(Settings.GIB) / Float.BYTES];

  private PauseBench() {}

  static void run() throws Exception {
    PauseBench bench = new PauseBench();
    Allocator.watch(() -> Thread.sleep(WINDOW_NANOS / 8_000_000)); // warms up
    long quiet = Allocator.watch(() -> Thread.sleep(WINDOW_NANOS / 1_000_000)).longestPause;
    bench.measure(Units.size(4L * bench.host.length) + " copies", quiet, bench::copies);
    bench.measure("copy behind a " + Units.time(WINDOW_NANOS) + " kernel", quiet, bench::blocked);
  }

  private void measure(String label, long quiet, Scene scene) {
    Times times = new Times(label);
    times.add(QUIET, (double) quiet);
    double[] errors = {Double.NaN};
    for (String name : Binding.names()) {
      Report.attempt(
          label + ", " + name,
          () -> {
            Binding binding = Binding.named(name);
            try (Binding.Memory memory = binding.allocate(4L * host.length)) {
              Contender contender = scene.stage(binding, memory);
              contender.reset.run();
              Allocator allocator = Allocator.watch(contender.work);
              contender.check.run();
              contender.release.run();
              times.add(name, (double) allocator.longestPause);
              if (name.equals(Times.OURS)) {
                errors[0] = allocator.errors;
              }
            }
          });
    }
    Row row = times.row().above(QUIET, LIMIT_NANOS);
    row.note(Units.number(errors[0]) + " OOM").target("0", 0 - errors[0]).print();
  }

  private Contender copies(Binding binding, Binding.Memory memory) {
    Action loop =
        () -> {
          for (long start = System.nanoTime(); System.nanoTime() - start < WINDOW_NANOS; ) {
            memory.upload(host, host.length);
            memory.download(host, host.length);
          }
        };
    return new Contender(
        1,
        loop,
        () -> {
          Floats.fill(host);
          memory.clear();
          binding.synchronize();
        },
        () -> Floats.check(memory, host, host.length, Floats::at));
  }

  /** Both bindings share the default stream, so the one kernel holds up either's copy. */
  private Contender blocked(Binding binding, Binding.Memory memory) throws Exception {
    int count = host.length / 16;
    CudaKernel spin = new CudaKernel(Ferrocuda.module(Ptx.SPIN), "spin");
    CudaBuffer sink = new CudaBuffer(Ferrocuda.DEVICE, Integer.BYTES);
    Action waitingCopy =
        () -> {
          long start = System.nanoTime();
          spin.launch(new CudaGrid(1, 1), sink, sink, 0, WINDOW_NANOS);
          memory.download(host, count);
          Contender.require(
              System.nanoTime() - start > 0.9 * WINDOW_NANOS, "the copy did not wait");
        };
    Action reset =
        () -> {
          memory.fill(Float.floatToRawIntBits(-1), count);
          Arrays.fill(host, 0, count, 0);
          binding.synchronize();
        };
    return new Contender(1, waitingCopy, reset, () -> Floats.check(host, count, i -> -1))
        .closing(sink);
  }

  /** Makes short-lived garbage as fast as it can, and notes the longest gap between two arrays. */
  private static final class Allocator implements Runnable {
    private final byte[][] recent = new byte[64][];
    private volatile boolean stopped;
    long longestPause;
    int errors;

    static Allocator watch(Action action) throws Exception {
      Allocator allocator = new Allocator();
      Thread thread = new Thread(allocator, "allocator");
      thread.start();
      try {
        action.run();
      } finally {
        allocator.stopped = true;
        thread.join();
      }
      return allocator;
    }

    @Override
    public void run() {
      long last = System.nanoTime();
      for (int slot = 0; !stopped; slot = (slot + 1) % recent.length) {
        try {
          recent[slot] = new byte[4 * Settings.KIB];
        } catch (OutOfMemoryError e) {
          errors++;
        }
        long now = System.nanoTime();
        longestPause = Math.max(longestPause, now - last);
        last = now;
      }
    }
  }
}
