package bench;

import com.ibm.cuda.CudaException;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.nio.FloatBuffer;
import java.util.Arrays;
import java.util.List;

/**
 * A way to reach device 0. Each has memory, streams and a module of its own: ferrocuda stops
 * queueing work while an address or a handle of its own is in other hands.
 */
interface Binding {
  List<String> NAMES = List.of(Table.OURS, Table.DIRECT, Table.JCUDA);

  /** Device memory. */
  interface Memory {
    /** Copies from the start of the buffer to its limit. A copy of pinned memory is only queued. */
    void copy(FloatBuffer host, boolean up) throws CudaException;

    void free() throws CudaException;
  }

  Memory allocate(long bytes) throws CudaException;

  /**
   * Launches a kernel of bench.cu on the default stream. Its third parameter is a float or an int.
   */
  void launch(String kernel, int blocks, int threads, Memory a, Memory b, Number c, int d)
      throws CudaException;

  void synchronize() throws CudaException;

  Contender launches(Launches launches) throws Exception;

  /** Opens a binding on its first use, so that one that cannot be loaded fails alone. */
  static Binding named(String name) {
    if (name.equals(Table.OURS)) {
      return Ferrocuda.INSTANCE;
    }
    return name.equals(Table.DIRECT) ? Direct.INSTANCE : Jcuda.INSTANCE;
  }

  /** Makes a binding's contender. */
  interface Work {
    Contender contender(Binding binding) throws Exception;
  }

  /** A race in which every binding does the work. */
  static Race race(Work work) {
    Race race = new Race();
    NAMES.forEach(name -> race.add(name, () -> work.contender(named(name))));
    return race;
  }

  /** bench.ptx, with the final NUL that the driver expects. */
  static byte[] image() {
    try (InputStream input = Binding.class.getResourceAsStream("/bench.ptx")) {
      byte[] text = input.readAllBytes();
      return Arrays.copyOf(text, text.length + 1);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** The bits that a kernel receives for a float or an int. */
  static int bits(Number value) {
    return value instanceof Float ? Float.floatToRawIntBits(value.floatValue()) : value.intValue();
  }
}
