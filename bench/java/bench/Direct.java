package bench;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Path;

/** The second baseline: the driver called from Rust (bench/direct), a whole loop to a JNI call. */
final class Direct {
  static final long DEFAULT_STREAM = 0;

  static {
    System.load(Path.of(System.getProperty("bench.direct")).toAbsolutePath().toString());
    open(System.getProperty("ferrocuda.driver", "libcuda.so.1"));
  }

  private Direct() {}

  /** A series' kernels and arguments. */
  private static final class Setup {
    final long[] functions;
    final Block[] counters;
    final long arguments;

    Setup(Series series) throws IOException {
      long module = module(series.shape.ptx.text());
      functions = series.kernels().stream().mapToLong(name -> function(module, name)).toArray();
      int[] constants = series.shape.constants();
      counters = new Block[series.shape.buffers];
      long[] words = new long[counters.length + 1 + constants.length];
      for (int i = 0; i < counters.length; i++) {
        counters[i] = new Block(Integer.BYTES);
        words[i] = counters[i].address;
      }
      for (int i = 0; i < constants.length; i++) {
        words[counters.length + 1 + i] = constants[i];
      }
      arguments = arguments(words);
    }
  }

  static Contender launches(Series series, long stream) throws IOException {
    Setup setup = new Setup(series);
    return series.contender(
        setup.counters,
        first ->
            launch(
                setup.functions,
                series.grids(),
                setup.arguments,
                setup.counters.length,
                stream,
                first,
                series.length,
                series.repeats));
  }

  /** Makes a JNI call for each launch, with nothing passed but the step and nothing checked. */
  static Contender launchesOneByOne(Series series) throws IOException {
    Setup setup = new Setup(series);
    Series.Step burst =
        series.burst(
            step -> launchOnce(setup.functions[0], setup.arguments, setup.counters.length, step));
    // A burst of no launches makes the context current, and waits.
    Series.Wait wait =
        () -> launch(setup.functions, 1, setup.arguments, 0, DEFAULT_STREAM, 0, 0, 1);
    return series.contender(setup.counters, series.bursts(burst, wait)).beforeEachRound(wait::run);
  }

  /** Page-locked memory that lasts as long as the process. */
  static native ByteBuffer pinned(int bytes);

  static native long newStream();

  private static native void open(String driver);

  private static native long allocate(long bytes);

  private static native void free(long address);

  private static native void zero(long address, long bytes);

  private static native long module(String ptx);

  private static native long function(long module, String name);

  private static native void copy(long device, ByteBuffer host, boolean up, long stream, int times);

  private static native long arguments(long[] words);

  private static native void launchOnce(long function, long arguments, int stepIndex, int step);

  private static native void launch(
      long[] functions,
      int grids,
      long arguments,
      int stepIndex,
      long stream,
      int firstStep,
      int length,
      int repeats);

  static final class Block implements Counter {
    private final long address;
    private final long bytes;

    Block(long bytes) {
      this.address = allocate(bytes);
      this.bytes = bytes;
    }

    /** Copies all of a direct buffer: blocking on the default stream, else queued and awaited. */
    void transfer(ByteBuffer host, boolean up, long stream, int times) {
      Contender.require(host.isDirect() && host.capacity() <= bytes, "unsuitable host buffer");
      copy(address, host, up, stream, times);
    }

    @Override
    public void clear() {
      zero(address, bytes);
    }

    @Override
    public int read() {
      ByteBuffer word = ByteBuffer.allocateDirect(Integer.BYTES).order(ByteOrder.LITTLE_ENDIAN);
      transfer(word, false, DEFAULT_STREAM, 1);
      return word.getInt(0);
    }

    @Override
    public void close() {
      free(address);
    }
  }
}
