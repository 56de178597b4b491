package bench;

import java.nio.FloatBuffer;
import java.util.Arrays;

/** The data that the benchmarks move. */
final class Floats {
  private static final float[] ZEROS = new float[16 * Settings.KIB];

  private Floats() {}

  /** A whole number from 1 to 2^20, so that sums are exact, with no period that a chunk shares. */
  static float at(int index) {
    return (float) (1 + ((index * 0x9E3779B1) >>> 12));
  }

  static float[] pattern(int count) {
    float[] values = new float[count];
    fill(values);
    return values;
  }

  static void fill(float[] values) {
    for (int i = 0; i < values.length; i++) {
      values[i] = at(i);
    }
  }

  static void wipe(FloatBuffer buffer) {
    for (FloatBuffer rest = buffer.duplicate(); rest.hasRemaining(); ) {
      rest.put(ZEROS, 0, Math.min(ZEROS.length, rest.remaining()));
    }
  }

  /** Checks the start of the array against a function of the index. */
  static void check(float[] values, int count, Expected expected) {
    for (int i = 0; i < count; i++) {
      if (values[i] != expected.at(i)) {
        throw new IllegalStateException("wrong value " + values[i] + " at index " + i);
      }
    }
  }

  /** Downloads the memory into the array, wiped first, and checks it. */
  static void check(Binding.Memory memory, float[] values, int count, Expected expected)
      throws Exception {
    Arrays.fill(values, 0, count, 0);
    memory.download(values, count);
    check(values, count, expected);
  }

  /** The value that belongs at each index. */
  interface Expected {
    float at(int index);
  }
}
