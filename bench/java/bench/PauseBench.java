package bench;

import java.nio.FloatBuffer;
import java.util.List;

/**
 * The longest that an allocating thread stands still while another copies, in a nearly full heap.
 */
final class PauseBench implements Runnable {
  private static final int WINDOW_NANOS = Settings.scaled(1_000_000_000, 50_000_000);
  private static final int BYTES = Settings.scaled(1 << 30, 2 << 20);

  private final byte[][] garbage = new byte[64][];
  private volatile boolean stopped;
  private long longestPause;
  private int errors;

  private PauseBench() {}

  static void measure() throws Exception {
    FloatBuffer host = FloatBuffer.allocate(BYTES / Float.BYTES);
    Table.start(
        "Longest pause of a thread that allocates, with G1.",
        List.of(
            "Binding",
            "No copy",
            "Copies of " + Table.size(BYTES),
            "A copy behind a kernel of " + Table.time(WINDOW_NANOS)));
    watch(() -> Thread.sleep(WINDOW_NANOS / 4_000_000)); // warms up
    for (String name : Binding.NAMES) {
      Binding binding = Binding.named(name);
      Binding.Memory memory = binding.allocate(BYTES);
      Floats.checkRoundTrip(binding, memory, host);
      String quiet = watch(() -> Thread.sleep(WINDOW_NANOS / 2_000_000));
      String copies =
          watch(
              () -> {
                for (long start = System.nanoTime(); System.nanoTime() - start < WINDOW_NANOS; ) {
                  memory.copy(host, true);
                  memory.copy(host, false);
                }
              });
      Floats.check(host, 1);
      String behindKernel =
          watch(
              () -> {
                long start = System.nanoTime();
                binding.launch("spin", 1, 1, memory, memory, 0, WINDOW_NANOS);
                memory.copy(host.duplicate().limit(host.limit() / 16), false);
                Contender.require(
                    System.nanoTime() - start > 0.9 * WINDOW_NANOS, "the copy did not wait");
              });
      memory.free();
      Table.print(List.of(name, quiet, copies, behindKernel));
    }
  }

  private static String watch(Action action) throws Exception {
    PauseBench allocator = new PauseBench();
    Thread thread = new Thread(allocator, "allocator");
    thread.start();
    try {
      action.run();
    } finally {
      allocator.stopped = true;
      thread.join();
    }
    return Table.time((double) allocator.longestPause)
        + (allocator.errors == 0 ? "" : ", " + allocator.errors + " `OutOfMemoryError`s");
  }

  /** Makes short-lived garbage as fast as it can, and notes the longest gap between two arrays. */
  @Override
  public void run() {
    long last = System.nanoTime();
    for (int slot = 0; !stopped; slot = (slot + 1) % garbage.length) {
      try {
        garbage[slot] = new byte[4096];
      } catch (OutOfMemoryError e) {
        errors++;
      }
      long now = System.nanoTime();
      longestPause = Math.max(longestPause, now - last);
      last = now;
    }
  }
}
