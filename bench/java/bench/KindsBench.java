package bench;

import static java.nio.ByteOrder.BIG_ENDIAN;
import static java.nio.ByteOrder.LITTLE_ENDIAN;
import static java.nio.file.StandardOpenOption.CREATE;
import static java.nio.file.StandardOpenOption.READ;
import static java.nio.file.StandardOpenOption.WRITE;

import com.ibm.cuda.Cuda;
import com.ibm.cuda.CudaBuffer;
import java.io.IOException;
import java.nio.Buffer;
import java.nio.ByteBuffer;
import java.nio.CharBuffer;
import java.nio.FloatBuffer;
import java.nio.IntBuffer;
import java.nio.channels.FileChannel;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.SplittableRandom;
import java.util.StringJoiner;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/** Every array type and kind of NIO buffer against float[], at odd sizes and offsets. */
final class KindsBench {
  /** Odd numbers of the widest element. */
  private static final int[] SIZES = {3_016, 700_008, Settings.scaled(50_000_008, 2_500_008)};

  private static final int LARGEST = SIZES[SIZES.length - 1];
  private static final int HOST_OFFSET = 3; // elements
  private static final int DEVICE_OFFSET = 13; // bytes
  private static final int CAPACITY = LARGEST + HOST_OFFSET * Long.BYTES;
  private static final String BASELINE = "float[]";
  private static final double LIMIT = 1.5;
  private static final double SWAPPED_LIMIT = 2;

  private final byte[] pattern = new byte[LARGEST];
  private final byte[] zeros = new byte[LARGEST];
  private final byte[] received = new byte[LARGEST];
  private final List<Kind<?>> kinds = new ArrayList<>();

  private KindsBench() throws Exception {
    new SplittableRandom(1).nextBytes(pattern);
    for (int i = 0; i < pattern.length; i++) {
      pattern[i] &= 0x7f; // No float or double is a NaN.
    }
    array(BASELINE, Element.FLOAT);
    array("byte[]", Element.BYTE);
    array("char[]", Element.CHAR);
    array("short[]", Element.SHORT);
    array("int[]", Element.INT);
    array("long[]", Element.LONG);
    array("double[]", Element.DOUBLE);
    FloatBuffer heap = FloatBuffer.allocate(CAPACITY / Float.BYTES);
    buffer("heap", Element.FLOAT, heap, LIMIT);
    buffer("read-only heap", Element.FLOAT, heap.asReadOnlyBuffer(), LIMIT);
    IntBuffer direct = ByteBuffer.allocateDirect(CAPACITY).order(LITTLE_ENDIAN).asIntBuffer();
    buffer("direct", Element.INT, direct, LIMIT);
    buffer("read-only direct", Element.INT, direct.asReadOnlyBuffer(), LIMIT);
    view("heap view", Element.DOUBLE, ByteBuffer.allocate(CAPACITY).order(LITTLE_ENDIAN));
    view("swapped heap view", Element.SHORT, ByteBuffer.allocate(CAPACITY).order(BIG_ENDIAN));
    view("swapped direct", Element.FLOAT, ByteBuffer.allocateDirect(CAPACITY).order(BIG_ENDIAN));
    String text = " ".repeat(HOST_OFFSET) + elements(Element.CHAR, pattern, LARGEST);
    buffer("string", Element.CHAR, CharBuffer.wrap(text), LIMIT);
    buffer("mapped", Element.BYTE, mapped(), LIMIT);
    view("pinned", Element.LONG, Cuda.allocatePinnedHostBuffer(CAPACITY));
  }

  static void run() throws Exception {
    KindsBench bench = new KindsBench();
    try (CudaBuffer device = new CudaBuffer(Ferrocuda.DEVICE, DEVICE_OFFSET + LARGEST)) {
      List<Times> ups = bench.measure(device.atOffset(DEVICE_OFFSET), true);
      List<Times> downs = bench.measure(device.atOffset(DEVICE_OFFSET), false);
      String sizes = IntStream.of(SIZES).mapToObj(Units::size).collect(Collectors.joining("/"));
      new Row(BASELINE + ", " + sizes)
          .note("up " + baseline(ups))
          .note("down " + baseline(downs))
          .print();
      for (Kind<?> kind : bench.kinds.subList(1, bench.kinds.size())) {
        Row row = new Row(kind.name);
        double worst = compare(row, "up ", kind, ups);
        if (!kind.host.isReadOnly()) {
          worst = Math.max(worst, compare(row, "down ", kind, downs));
        }
        row.target("max " + Units.number(kind.limit), kind.limit - worst).print();
      }
    }
  }

  private List<Times> measure(CudaBuffer device, boolean up) {
    List<Times> bySize = new ArrayList<>();
    for (int bytes : SIZES) {
      Race race = new Race((up ? "up " : "down ") + Units.size(bytes));
      for (Kind<?> kind : kinds) {
        if (up || !kind.host.isReadOnly()) {
          race.add(kind.name, () -> up ? kind.upload(device, bytes) : kind.download(device, bytes));
        }
      }
      bySize.add(race.run(5, 8));
    }
    return bySize;
  }

  private static String baseline(List<Times> bySize) {
    return bySize.stream()
        .map(times -> Units.time(times.median(BASELINE)))
        .collect(Collectors.joining("/"));
  }

  /** Notes the kind's time over the baseline's at each size, and gives the largest. */
  private static double compare(Row row, String direction, Kind<?> kind, List<Times> bySize) {
    StringJoiner ratios = new StringJoiner("/", direction, "");
    double worst = 0;
    for (Times times : bySize) {
      double ratio = times.median(kind.name) / times.median(BASELINE);
      ratios.add(Units.ratio(ratio));
      worst = Math.max(worst, ratio);
    }
    row.note(ratios.toString());
    return worst;
  }

  private <B extends Buffer> void array(String name, Element<B> type) {
    B host = type.allocate.apply(CAPACITY / type.width);
    kinds.add(new Kind<>(name, type, host, type.arrayUp, type.arrayDown, LIMIT));
  }

  private <B extends Buffer> void view(String name, Element<B> type, ByteBuffer bytes) {
    buffer(name, type, type.view.apply(bytes), bytes.order() == BIG_ENDIAN ? SWAPPED_LIMIT : LIMIT);
  }

  /** A read-only buffer must hold the pattern already. */
  private <B extends Buffer> void buffer(String name, Element<B> type, B host, double limit) {
    kinds.add(new Kind<>(name, type, host, type.bufferUp, type.bufferDown, limit));
  }

  private static ByteBuffer mapped() throws IOException {
    try (FileChannel file =
        FileChannel.open(Settings.scratch().resolve("mapped"), CREATE, READ, WRITE)) {
      return file.map(FileChannel.MapMode.READ_WRITE, 0, CAPACITY);
    }
  }

  /** The values that the device holds when it holds these bytes. */
  private static <B extends Buffer> B elements(Element<B> type, byte[] data, int bytes) {
    return type.view.apply(ByteBuffer.wrap(data, 0, bytes).order(LITTLE_ENDIAN));
  }

  /** Host memory of one kind. The checks go through byte[], so a wrong byte order cannot cancel. */
  private final class Kind<B extends Buffer> {
    final String name;
    final B host;
    final double limit;
    private final Element<B> type;
    private final Element.Copy<B> up;
    private final Element.Copy<B> down;

    Kind(
        String name,
        Element<B> type,
        B host,
        Element.Copy<B> up,
        Element.Copy<B> down,
        double limit) {
      this.name = name;
      this.type = type;
      this.host = host;
      this.up = up;
      this.down = down;
      this.limit = limit;
      if (!host.isReadOnly()) {
        type.put.accept(window(LARGEST), elements(type, pattern, LARGEST));
      }
    }

    Contender upload(CudaBuffer device, int bytes) {
      return new Contender(
          1,
          () -> up.run(device, window(bytes)),
          () -> device.fillByte((byte) 0, bytes),
          () -> {
            Arrays.fill(received, 0, bytes, (byte) 0);
            device.copyTo(received, 0, bytes);
            Contender.require(
                Arrays.equals(pattern, 0, bytes, received, 0, bytes), name + " differs");
          });
    }

    Contender download(CudaBuffer device, int bytes) {
      return new Contender(
          1,
          () -> down.run(device, window(bytes)),
          () -> {
            device.copyFrom(pattern, 0, bytes);
            type.put.accept(window(bytes), elements(type, zeros, bytes));
          },
          () ->
              Contender.require(
                  window(bytes).equals(elements(type, pattern, bytes)), name + " differs"));
    }

    private B window(int bytes) {
      host.limit(HOST_OFFSET + bytes / type.width).position(HOST_OFFSET);
      return host;
    }
  }
}
