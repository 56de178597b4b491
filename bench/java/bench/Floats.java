package bench;

import com.ibm.cuda.CudaException;
import java.nio.FloatBuffer;

/** Data for copies and jobs: small whole numbers, which float arithmetic keeps exact. */
final class Floats {
  /** A prime, so that a piece copied to the wrong place does not match. */
  private static final int PERIOD = 65_521;

  private Floats() {}

  /** Sets element i to {@code factor * (1 + i % PERIOD)}. */
  static void fill(FloatBuffer host, int factor) {
    float[] period = period(factor, host.limit());
    for (FloatBuffer rest = host.duplicate(); rest.hasRemaining(); ) {
      rest.put(period, 0, Math.min(PERIOD, rest.remaining()));
    }
  }

  /** Throws unless the buffer holds what {@link #fill} gives it. */
  static void check(FloatBuffer host, int factor) {
    float[] period = period(factor, host.limit());
    for (int start = 0; start < host.limit(); start += PERIOD) {
      int count = Math.min(PERIOD, host.limit() - start);
      FloatBuffer piece = host.duplicate().position(start).limit(start + count);
      Contender.require(piece.equals(FloatBuffer.wrap(period, 0, count)), "the data differs");
    }
  }

  static void checkRoundTrip(Binding binding, Binding.Memory memory, FloatBuffer host)
      throws CudaException {
    for (boolean up : new boolean[] {true, false}) {
      fill(host, up ? 1 : 0);
      memory.copy(host, up);
      binding.synchronize();
    }
    check(host, 1);
  }

  private static float[] period(int factor, int limit) {
    float[] values = new float[Math.min(PERIOD, limit)];
    for (int i = 0; i < values.length; i++) {
      values[i] = (float) (factor * (1 + i));
    }
    return values;
  }
}
