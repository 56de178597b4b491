package bench;

import static bench.Settings.GIB;
import static bench.Settings.KIB;
import static bench.Settings.MIB;

import com.ibm.cuda.Cuda;
import com.ibm.cuda.CudaException;
import com.ibm.cuda.CudaStream;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.FloatBuffer;
import java.util.Iterator;
import java.util.List;

/** Copies of floats in one direction at one size: alone, on many threads, and on a stream. */
final class CopyBench {
  private static final int THREADS = 8;
  private static final boolean[] DIRECTIONS = {true, false};

  /** Bytes, the target over JCuda, the target over a pinned copy in percent, and 1 to chart it. */
  private static final double[][] SIZES = {
    {64, 1, 0, 0},
    {4 * KIB, 1, 0, 1},
    {64 * KIB, 1, 0, 0},
    {256 * KIB, Row.NO_TARGET, 0, 0},
    {MIB, 1.3, 0, 1},
    {16 * MIB, 2, 0, 1},
    {256 * MIB, 3, 80, 1},
    {GIB, 3, 80, 0},
  };

  /** Copies between one host memory and one device memory, and waits for the last. */
  private interface Link {
    void copy(boolean up, int times) throws Exception;
  }

  private final float[] pattern;
  private final int bytes;
  private final int count;
  private final boolean up;
  private final int times;

  private CopyBench(float[] pattern, int fullSize, boolean up) {
    this.pattern = pattern;
    this.bytes = Settings.scaled(fullSize);
    this.count = bytes / Float.BYTES;
    this.up = up;
    this.times = Settings.scaled(Math.max(1, Math.min(64, 32 * MIB / bytes)), 2);
  }

  static void arrays() {
    float[] pattern = pattern(GIB);
    float[] host = new float[pattern.length];
    ByteBuffer pinned = Direct.pinned(pattern.length * Float.BYTES);
    for (boolean up : DIRECTIONS) {
      for (double[] size : SIZES) {
        CopyBench bench = new CopyBench(pattern, (int) size[0], up);
        Race race = Binding.race(bench.label(), binding -> bench.array(binding, host));
        race.add(Times.DIRECT, () -> bench.direct(pinned, Direct.DEFAULT_STREAM));
        Row row = race.run(size[0] < GIB ? 7 : 5, 15).row().faster(Times.JCUDA, size[1]);
        if (size[2] > 0) {
          row.faster(Times.DIRECT, size[2] / 100).bandwidth(bench.bytes);
        }
        if (size[3] > 0) {
          row.chart("Copy float[]");
        }
        row.print();
      }
    }
  }

  static void onThreads() {
    asGuest("", THREADS, 64 * KIB, MIB, 32 * MIB);
  }

  static void onTwoCores() {
    Contender.require(Runtime.getRuntime().availableProcessors() <= 2, "more than 2 cores in use");
    asGuest("", 1, MIB, 16 * MIB, 256 * MIB);
    asGuest(", 8 threads", THREADS, 16 * MIB);
  }

  static void asynchronous() throws CudaException {
    float[] pattern = pattern(64 * MIB);
    ByteBuffer ours = Cuda.allocatePinnedHostBuffer((long) pattern.length * Float.BYTES);
    ByteBuffer theirs = Direct.pinned(ours.capacity());
    CudaStream stream = new CudaStream(Ferrocuda.DEVICE);
    long directStream = Direct.newStream();
    for (boolean up : DIRECTIONS) {
      for (int size : new int[] {MIB, 64 * MIB}) {
        CopyBench bench = new CopyBench(pattern, size, up);
        Race race = new Race(bench.label()).add(Times.OURS, () -> bench.queued(ours, stream));
        race.add(Times.DIRECT, () -> bench.direct(theirs, directStream));
        race.run().row().faster(Times.DIRECT, 0.95).bandwidth(bench.bytes).print();
      }
    }
  }

  /** The sizes are in rising order. Each thread has an array and device memory of its own. */
  private static void asGuest(String suffix, int threads, int... sizes) {
    float[] pattern = pattern(sizes[sizes.length - 1]);
    float[][] hosts = new float[threads][pattern.length];
    for (boolean up : DIRECTIONS) {
      for (int size : sizes) {
        CopyBench bench = new CopyBench(pattern, size, up);
        Binding.Entry entry =
            binding -> {
              Iterator<float[]> next = List.of(hosts).iterator();
              return Contender.onThreads(threads, () -> bench.array(binding, next.next()));
            };
        Binding.race(bench.label() + suffix, entry).run(5, 20).row().faster(Times.JCUDA, 1).print();
      }
    }
  }

  private static float[] pattern(int bytes) {
    return Floats.pattern(Settings.scaled(bytes) / Float.BYTES);
  }

  private String label() {
    return (up ? "up " : "down ") + Units.size(bytes);
  }

  private Contender array(Binding binding, float[] host) throws CudaException {
    Binding.Memory memory = binding.allocate(bytes);
    Link link =
        (upward, repeats) -> {
          for (int i = 0; i < repeats; i++) {
            if (upward) {
              memory.upload(host, count);
              binding.finishUpload();
            } else {
              memory.download(host, count);
            }
          }
        };
    return contender(FloatBuffer.wrap(host, 0, count), memory, link);
  }

  private Contender direct(ByteBuffer pinned, long stream) {
    ByteBuffer host = start(pinned);
    Direct.Block block = new Direct.Block(bytes);
    return contender(
        host.asFloatBuffer(),
        block,
        (upward, repeats) -> block.transfer(host, upward, stream, repeats));
  }

  private Contender queued(ByteBuffer pinned, CudaStream stream) throws CudaException {
    ByteBuffer host = start(pinned);
    Ferrocuda.Block block = Ferrocuda.INSTANCE.allocate(bytes);
    Link link =
        (upward, repeats) -> {
          for (int i = 0; i < repeats; i++) {
            if (upward) {
              block.buffer.copyFromAsync(host.rewind(), stream);
            } else {
              block.buffer.copyToAsync(host.rewind(), stream);
            }
          }
          stream.synchronize();
        };
    return contender(host.asFloatBuffer(), block, link);
  }

  private ByteBuffer start(ByteBuffer pinned) {
    return pinned.duplicate().limit(bytes).slice().order(ByteOrder.LITTLE_ENDIAN);
  }

  /** Puts the pattern at the source and zeros at the target, and later looks for the pattern. */
  private Contender contender(FloatBuffer host, Counter device, Link link) {
    Action reset =
        () -> {
          host.duplicate().put(pattern, 0, count);
          if (up) {
            device.clear();
          } else {
            link.copy(true, 1);
            Floats.wipe(host);
          }
        };
    Action check =
        () -> {
          if (up) {
            Floats.wipe(host);
            link.copy(false, 1);
          }
          Contender.require(host.equals(FloatBuffer.wrap(pattern, 0, count)), "the data differs");
        };
    return new Contender(times, () -> link.copy(up, times), reset, check).closing(device);
  }
}
