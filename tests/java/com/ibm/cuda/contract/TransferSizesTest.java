package com.ibm.cuda.contract;

import static com.ibm.cuda.contract.Fixtures.KIB;
import static com.ibm.cuda.contract.Fixtures.MIB;
import static org.junit.jupiter.api.Assertions.assertEquals;

import com.ibm.cuda.CudaBuffer;
import com.ibm.cuda.CudaException;
import com.ibm.cuda.support.DeviceTest;
import java.nio.Buffer;
import java.util.Arrays;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.MethodSource;

/**
 * Every element type in every kind of memory, at odd offsets and at sizes where a copy changes
 * path.
 */
class TransferSizesTest extends DeviceTest {
  private static final int[] THRESHOLDS = {0, 64 * KIB, 128 * KIB, 256 * KIB, MIB, 4 * MIB};
  private static final int[] EXTRA_ELEMENTS = {-1, 0, 1, 3};

  /**
   * Elements on the host, and bytes on the device, on each side of a copy that must stay untouched.
   */
  private static final int MARGIN = 5;

  @ParameterizedTest
  @EnumSource(HostMemory.class)
  @Tag("slow")
  void aroundEachThreshold(HostMemory kind) throws Exception {
    for (Element element : Element.values()) {
      Buffer host = kind.create(element, 4 * MIB / element.size + 3 * MARGIN);
      for (int threshold : THRESHOLDS) {
        for (int extra : EXTRA_ELEMENTS) {
          int count = threshold / element.size + extra;
          if (count >= 0) {
            assertBothDirections(kind, element, host, count);
          }
        }
      }
    }
  }

  /** Each type as an array, and each other kind with one type, at a size that needs many chunks. */
  static Stream<Arguments> largeCases() {
    Element[] elements = Element.values();
    HostMemory[] kinds = HostMemory.values();
    return Stream.concat(
        IntStream.range(0, elements.length)
            .mapToObj(i -> Arguments.of(HostMemory.ARRAY, elements[i], i - 3)),
        IntStream.range(1, kinds.length)
            .mapToObj(i -> Arguments.of(kinds[i], elements[1 + i % (elements.length - 1)], i - 5)));
  }

  @ParameterizedTest
  @MethodSource("largeCases")
  @Tag("slow")
  void aroundFortyMebibytes(HostMemory kind, Element element, int extra) throws Exception {
    int count = 40 * MIB / element.size + extra;
    assertBothDirections(kind, element, kind.create(element, count + 2 * MARGIN), count);
  }

  /**
   * Small copies check the large ones, so that a mistake made in both directions cannot cancel out.
   */
  @Test
  void largeCopiesAgreeWithSmallOnes() throws CudaException {
    int piece = 16 * KIB;
    byte[] content = randomBytes(40 * MIB, 1);
    CudaBuffer buffer = bufferOf(content);
    byte[] pieces = new byte[content.length];
    for (int at = 0; at < content.length; at += piece) {
      buffer.atOffset(at).copyTo(pieces, at, at + piece);
    }
    assertSameBytes(content, pieces, "read in pieces");
    assertSameBytes(content, bytesOf(buffer), "read at once");
  }

  private void assertBothDirections(HostMemory kind, Element element, Buffer host, int count)
      throws CudaException {
    String what = count + " x " + element + " in " + kind;
    int bytes = count * element.size;
    int hostStart = MARGIN * element.size;
    byte[] onHost = randomBytes(bytes + 2 * hostStart, count);
    byte[] onDevice = randomBytes(bytes + 2 * MARGIN, ~count);
    element.store(host, onHost);
    try (CudaBuffer whole = new CudaBuffer(device, onDevice.length)) {
      CudaBuffer view = whole.atOffset(MARGIN);
      whole.copyFrom(onDevice);
      kind.copy("copyTo", element, view, window(host, count));
      System.arraycopy(onDevice, MARGIN, onHost, hostStart, bytes);
      assertSameBytes(onHost, element.load(host, count + 2 * MARGIN), "download of " + what);

      view.fillByte((byte) 0, bytes);
      boolean readOnly = kind != HostMemory.ARRAY && count % 2 == 1;
      kind.copy("copyFrom", element, view, window(readOnly ? element.readOnly(host) : host, count));
      assertSameBytes(onDevice, bytesOf(whole), "upload of " + what);
      assertSameBytes(onHost, element.load(host, count + 2 * MARGIN), "source of " + what);
    }
  }

  private static Buffer window(Buffer host, int count) {
    return host.limit(MARGIN + count).position(MARGIN);
  }

  private static void assertSameBytes(byte[] expected, byte[] actual, String what) {
    assertEquals(-1, Arrays.mismatch(expected, actual), "first wrong byte: " + what);
  }
}
