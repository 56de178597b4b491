package com.ibm.cuda.contract;

import static com.ibm.cuda.support.CudaAssertions.assertCode;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;

import com.ibm.cuda.CudaBuffer;
import com.ibm.cuda.CudaError;
import com.ibm.cuda.CudaException;
import com.ibm.cuda.support.DeviceTest;
import java.nio.Buffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.SplittableRandom;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Seeded random views, ranged copies and fills agree with a model made of byte arrays. */
class BufferPropertyTest extends DeviceTest {
  private static final int STEPS = 300;

  /** A device buffer, and the range of its owner's model that it covers. */
  private static final class View {
    final CudaBuffer buffer;
    final byte[] model;
    final int start;
    final int length;

    View(CudaBuffer buffer, byte[] model, int start, int length) {
      this.buffer = buffer;
      this.model = model;
      this.start = start;
      this.length = length;
    }

    byte[] expected(int count) {
      return Arrays.copyOfRange(model, start, start + count);
    }
  }

  private final List<View> views = new ArrayList<>();
  private SplittableRandom random;

  @ParameterizedTest(name = "seed {0}")
  @ValueSource(longs = {1, 2, 3, 4, 5, 6})
  void deviceFollowsTheModel(long seed) throws Exception {
    random = new SplittableRandom(seed);
    for (int length : new int[] {61, 4099, 600_011}) {
      byte[] model = randomBytes(length, random.nextLong());
      views.add(new View(bufferOf(model), model, 0, length));
    }
    for (int step = 0; step < STEPS; step++) {
      View view = anyView();
      switch (random.nextInt(5)) {
        case 0:
          slice(view);
          break;
        case 1:
          fill(view);
          break;
        case 2:
          copyOnDevice(view, anyView());
          break;
        default:
          copyWithHost(view, "step " + step);
      }
    }
    for (View view : views) {
      assertArrayEquals(view.expected(view.length), bytesOf(view.buffer));
    }
  }

  private <T> T anyOf(T[] choices) {
    return choices[random.nextInt(choices.length)];
  }

  private View anyView() {
    return views.get(random.nextInt(views.size()));
  }

  /** Returns a number from 0 to the bound, with both ends likely. */
  private int upTo(int bound) {
    return random.nextInt(5) == 0 ? bound * random.nextInt(2) : random.nextInt(bound + 1);
  }

  private void slice(View view) {
    int length = upTo(view.length);
    int from = upTo(view.length - length);
    CudaBuffer slice =
        from + length == view.length
            ? view.buffer.atOffset(from)
            : view.buffer.slice(from, (long) from + length);
    views.add(new View(slice, view.model, view.start + from, length));
  }

  private void fill(View view) throws CudaException {
    int size = 1 << random.nextInt(3);
    int count = upTo(view.length / size);
    int value = random.nextInt();
    if (count > 0 && view.start % size != 0) {
      assertCode(CudaError.InvalidValue, () -> fillDevice(view.buffer, size, value, count));
      return;
    }
    fillDevice(view.buffer, size, value, count);
    for (int i = 0; i < count * size; i++) {
      view.model[view.start + i] = (byte) (value >> (8 * (i % size)));
    }
  }

  private static void fillDevice(CudaBuffer buffer, int size, int value, int count)
      throws CudaException {
    if (size == Byte.BYTES) {
      buffer.fillByte((byte) value, count);
    } else if (size == Short.BYTES) {
      buffer.fillShort((short) value, count);
    } else {
      buffer.fillInt(value, count);
    }
  }

  private void copyOnDevice(View target, View source) throws CudaException {
    int count = upTo(Math.min(target.length, source.length));
    int from = upTo(source.length - count);
    boolean overlaps =
        target.model == source.model && Math.abs(source.start + from - target.start) < count;
    if (!overlaps) {
      target.buffer.copyFrom(source.buffer, from, (long) from + count);
      System.arraycopy(source.model, source.start + from, target.model, target.start, count);
    }
  }

  private void copyWithHost(View view, String step) throws Exception {
    Element element = anyOf(Element.values());
    HostMemory kind = anyOf(HostMemory.values());
    int count = upTo(view.length / element.size);
    int skipped = random.nextInt(4);
    int bytes = count * element.size;
    int total = skipped + count + 1;
    byte[] onHost = randomBytes(total * element.size, random.nextLong());
    Buffer host = kind.create(element, total).limit(skipped + count).position(skipped);
    element.store(host, onHost);
    if (random.nextBoolean()) {
      kind.copy("copyFrom", element, view.buffer, host);
      System.arraycopy(onHost, skipped * element.size, view.model, view.start, bytes);
    } else {
      kind.copy("copyTo", element, view.buffer, host);
      System.arraycopy(view.model, view.start, onHost, skipped * element.size, bytes);
    }
    assertArrayEquals(onHost, element.load(host, total), step + ": " + element + " in " + kind);
  }
}
