package bench;

import com.ibm.cuda.Cuda;
import com.ibm.cuda.CudaBuffer;
import java.lang.reflect.Method;
import java.nio.Buffer;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.CharBuffer;
import java.nio.DoubleBuffer;
import java.nio.FloatBuffer;
import java.nio.IntBuffer;
import java.nio.LongBuffer;
import java.nio.ShortBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.StandardOpenOption;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;

/** Copies of every array type and kind of NIO buffer, at odd sizes and offsets. */
final class KindsBench {
  /** Odd numbers of the widest element. */
  private static final int[] SIZES = {3_016, 700_008, Settings.scaled(50_000_008, 1_500_008)};

  private static final int LARGEST = SIZES[2];
  private static final int OFFSET = 3; // elements on the host, and bytes on the device
  private static final int CAPACITY = LARGEST + OFFSET * Long.BYTES;

  private final byte[] pattern = new byte[LARGEST];
  private final byte[] received = new byte[LARGEST];
  private final List<Kind> kinds = new ArrayList<>();
  private final CudaBuffer device =
      new CudaBuffer(Ferrocuda.DEVICE, OFFSET + LARGEST).atOffset(OFFSET);

  KindsBench() throws Exception {
    new SplittableRandom(1).nextBytes(pattern);
    for (int i = 0; i < pattern.length; i++) {
      pattern[i] &= 0x3f; // No float or double is a NaN.
    }
    add("byte[]", ByteBuffer.allocate(CAPACITY));
    add("char[]", CharBuffer.allocate(CAPACITY / 2));
    add("short[]", ShortBuffer.allocate(CAPACITY / 2));
    add("int[]", IntBuffer.allocate(CAPACITY / 4));
    add("long[]", LongBuffer.allocate(CAPACITY / 8));
    add("float[]", FloatBuffer.allocate(CAPACITY / 4));
    add("double[]", DoubleBuffer.allocate(CAPACITY / 8));
    FloatBuffer heap = FloatBuffer.allocate(CAPACITY / 4);
    add("heap", heap);
    add("read-only heap", heap.asReadOnlyBuffer());
    IntBuffer direct = little(ByteBuffer.allocateDirect(CAPACITY)).asIntBuffer();
    add("direct", direct);
    add("read-only direct", direct.asReadOnlyBuffer());
    add("heap view", little(ByteBuffer.allocate(CAPACITY)).asDoubleBuffer());
    add("swapped heap view", ByteBuffer.allocate(CAPACITY).asShortBuffer());
    add("swapped direct", ByteBuffer.allocateDirect(CAPACITY).asFloatBuffer());
    String text = " ".repeat(OFFSET) + little(ByteBuffer.wrap(pattern)).asCharBuffer();
    add("string", CharBuffer.wrap(text));
    try (FileChannel file =
        FileChannel.open(
            Files.createTempFile("bench", null),
            StandardOpenOption.READ,
            StandardOpenOption.WRITE,
            StandardOpenOption.DELETE_ON_CLOSE)) {
      add("mapped", file.map(FileChannel.MapMode.READ_WRITE, 0, CAPACITY));
    }
    add("pinned", little(Cuda.allocatePinnedHostBuffer(CAPACITY)).asLongBuffer());
  }

  void run() {
    List<String> headings = new ArrayList<>(List.of("Host memory"));
    List<Map<String, Double>> columns = new ArrayList<>();
    FloatBuffer array = FloatBuffer.allocate(LARGEST / Float.BYTES);
    // Downloads come first: they leave the pattern in the memory that the uploads read.
    for (boolean up : new boolean[] {false, true}) {
      for (int bytes : SIZES) {
        Race race =
            new Race()
                .add(
                    Table.DIRECT, () -> CopyBench.copies(Direct.INSTANCE, array, bytes, up, false));
        kinds.stream()
            .filter(kind -> up || !kind.host.isReadOnly())
            .forEach(kind -> race.add(kind.name, () -> kind.copies(bytes, up)));
        headings.add(CopyBench.label(up, bytes));
        columns.add(race.run(500, CopyBench.copiesInRun(bytes)));
      }
    }
    Table.start(
        "Speed over a direct copy of a `float[]`, whose time is in the first row.", headings);
    List<String> baseline = new ArrayList<>(List.of(Table.DIRECT));
    columns.forEach(times -> baseline.add(Table.time(times.get(Table.DIRECT))));
    Table.print(baseline);
    for (Kind kind : kinds) {
      List<String> row = new ArrayList<>(List.of(kind.name));
      for (Map<String, Double> times : columns) {
        Double time = times.get(kind.name);
        row.add(time == null ? "" : Table.ratio(times.get(Table.DIRECT) / time));
      }
      Table.print(row);
    }
  }

  private void add(String name, Buffer host) {
    kinds.add(new Kind(name, host));
  }

  private static ByteBuffer little(ByteBuffer bytes) {
    return bytes.order(ByteOrder.LITTLE_ENDIAN);
  }

  /** Host memory of one kind. For a name that ends in [], the array behind the buffer is copied. */
  private final class Kind {
    final String name;
    final Buffer host;

    Kind(String name, Buffer host) {
      this.name = name;
      this.host = host;
    }

    /** The check goes through byte[], so that a wrong byte order cannot cancel itself. */
    Contender copies(int bytes, boolean up) throws Exception {
      Class<?> type = host.getClass();
      while (type.getSuperclass() != Buffer.class) {
        type = type.getSuperclass();
      }
      String view = type == ByteBuffer.class ? "slice" : "as" + type.getSimpleName();
      Buffer expected =
          (Buffer)
              ByteBuffer.class.getMethod(view).invoke(little(ByteBuffer.wrap(pattern, 0, bytes)));
      int end = OFFSET + expected.remaining();
      boolean array = name.endsWith("[]");
      // Reflection picks the overload. It adds nanoseconds to a copy that takes microseconds.
      Class<?>[] types =
          array
              ? new Class<?>[] {host.array().getClass(), int.class, int.class}
              : new Class<?>[] {type};
      Method copy = CudaBuffer.class.getMethod(up ? "copyFrom" : "copyTo", types);
      Object[] arguments = array ? new Object[] {host.array(), OFFSET, end} : new Object[] {host};
      Action run =
          () -> {
            for (int i = CopyBench.copiesInRun(bytes); i > 0; i--) {
              host.limit(end).position(OFFSET);
              copy.invoke(device, arguments);
              if (up) {
                Ferrocuda.DEVICE.synchronize();
              }
            }
          };
      return new Contender(
          run,
          () -> {
            device.fillByte((byte) 0, bytes);
            run.run();
            if (up) {
              device.copyTo(received, 0, bytes);
              Contender.require(
                  Arrays.equals(pattern, 0, bytes, received, 0, bytes), "the data differs");
            } else {
              device.copyFrom(pattern, 0, bytes);
              run.run();
              Contender.require(host.position(OFFSET).equals(expected), "the data differs");
            }
          });
    }
  }
}
