package bench;

import com.ibm.cuda.CudaException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.FloatBuffer;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.LongStream;

/** The baseline: the driver called from Rust (bench/direct). A run of launches is one JNI call. */
final class Direct implements Binding {
  static final Direct INSTANCE = new Direct();

  private final Map<String, Long> functions = new HashMap<>();
  private final long module;

  private Direct() {
    System.load(Path.of(System.getProperty("bench.direct")).toAbsolutePath().toString());
    open(text(System.getProperty("ferrocuda.driver", "libcuda.so.1")));
    module = moduleLoad(Binding.image());
  }

  /** Page-locked memory that lasts as long as the process. */
  FloatBuffer pinned(int bytes) {
    return memHostAlloc(bytes).order(ByteOrder.nativeOrder()).asFloatBuffer();
  }

  @Override
  public Memory allocate(long bytes) {
    return new Block(bytes);
  }

  @Override
  public void launch(String kernel, int blocks, int threads, Memory a, Memory b, Number c, int d) {
    launchKernel(
        function(kernel),
        blocks,
        threads,
        ((Block) a).address,
        ((Block) b).address,
        Binding.bits(c),
        d);
  }

  @Override
  public void synchronize() {
    ctxSynchronize();
  }

  @Override
  public Contender launches(Launches run) throws CudaException {
    List<Block> counters = run.allocate(this, Block.class);
    long[] words = new long[Launches.ARGUMENT_WORDS];
    for (int i = 0; i < run.counters; i++) {
      words[i] = counters.get(i).address;
    }
    for (int i = 0; i < run.constants.length; i++) {
      words[run.counters + 1 + i] = run.constants[i];
    }
    long[] handles = new long[run.before == Launches.Before.EVENT ? Launches.EVENTS : 0];
    Arrays.setAll(handles, i -> eventCreate());
    long events = toNative(Arrays.stream(handles));
    long arguments = toNative(Arrays.stream(words));
    long kernels = toNative(run.kernels.stream().mapToLong(this::function));
    long pattern = toNative(Arrays.stream(run.pattern).flatMapToInt(Arrays::stream).asLongStream());
    long stream = run.ownStream ? streamCreate() : 0;
    @SuppressWarnings("EnumOrdinal") // The native loop repeats the order.
    int before = run.before.ordinal();
    return run.contender(
        counters,
        first ->
            launchRun(
                kernels,
                pattern,
                run.pattern.length,
                arguments,
                run.counters,
                before,
                events,
                run.gapNanos,
                stream,
                first,
                run.length),
        () -> {
          Arrays.stream(handles).forEach(Direct::eventDestroy);
          if (run.ownStream) {
            streamDestroy(stream);
          }
        });
  }

  long function(String kernel) {
    return functions.computeIfAbsent(kernel, name -> moduleGetFunction(module, text(name)));
  }

  private static byte[] text(String text) {
    return (text + '\0').getBytes(StandardCharsets.UTF_8);
  }

  private static long toNative(LongStream words) {
    long[] array = words.toArray();
    return copyForever(array, array.length);
  }

  private static final class Block implements Memory {
    final long address;

    Block(long bytes) {
      address = memAlloc(bytes);
    }

    @Override
    public void copy(FloatBuffer host, boolean up) {
      if (host.isDirect()) {
        copyPinned(address, host, (long) host.limit() * Float.BYTES, up);
      } else {
        copyArray(address, host.array(), (long) host.limit() * Float.BYTES, up);
      }
    }

    @Override
    public void free() {
      memFree(address);
    }
  }

  private static native void open(byte[] driver);

  private static native long memAlloc(long bytes);

  private static native void memFree(long address);

  private static native ByteBuffer memHostAlloc(long bytes);

  private static native void copyArray(long device, float[] host, long bytes, boolean up);

  private static native void copyPinned(long device, FloatBuffer host, long bytes, boolean up);

  private static native void ctxSynchronize();

  static native long streamCreate();

  static native void streamDestroy(long stream);

  static native long poolCreate();

  static native void allocateAndFreeAsync(long pool, long bytes, long stream);

  static native void request(
      long pool, long function, float[] query, long count, float[] hits, long hitCount);

  private static native long eventCreate();

  private static native void eventDestroy(long event);

  private static native long moduleLoad(byte[] image);

  private static native long moduleGetFunction(long module, byte[] name);

  private static native void launchKernel(
      long function, int blocks, int threads, long a, long b, long c, long d);

  private static native long copyForever(long[] words, long count);

  private static native void launchRun(
      long functions,
      long pattern,
      int period,
      long arguments,
      int stepIndex,
      int before,
      long events,
      int gapNanos,
      long stream,
      int firstStep,
      int length);
}
