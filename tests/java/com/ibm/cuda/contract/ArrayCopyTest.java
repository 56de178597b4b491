package com.ibm.cuda.contract;

import static com.ibm.cuda.contract.Fixtures.assertAllThrow;
import static com.ibm.cuda.contract.Fixtures.assertRefused;
import static com.ibm.cuda.support.CudaAssertions.assertClosed;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;

import com.ibm.cuda.CudaBuffer;
import com.ibm.cuda.CudaException;
import com.ibm.cuda.support.DeviceTest;
import java.nio.Buffer;
import java.util.Arrays;
import java.util.List;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** The array overloads of {@code copyFrom} and {@code copyTo}. */
class ArrayCopyTest extends DeviceTest {
  @ParameterizedTest
  @EnumSource(Element.class)
  void wholeArrayGoesToTheStartLittleEndian(Element element) throws CudaException {
    byte[] content = randomBytes(5 * element.size, 1);
    Buffer source = element.wrap(element.newArray(5));
    element.store(source, content);
    CudaBuffer buffer = bufferOf(new byte[64]);
    element.copyArray("copyFrom", buffer, source.array());
    assertArrayEquals(Arrays.copyOf(content, 64), bytesOf(buffer));

    Object target = element.newArray(5);
    element.copyArray("copyTo", buffer, target);
    assertArrayEquals(content, element.load(element.wrap(target), 5));
  }

  @ParameterizedTest
  @EnumSource(Element.class)
  void checksAreMadeInOrder(Element element) throws CudaException {
    CudaBuffer buffer = buffer(5L * element.size - 1);
    buffer.close();
    Object array = element.newArray(20);
    for (String method : List.of("copyFrom", "copyTo")) {
      assertAllThrow(
          NullPointerException.class,
          () -> element.copyArray(method, buffer, null),
          () -> element.copyRange(method, buffer, null, 5, 3));
      assertRefused(
          IllegalArgumentException.class,
          () -> element.copyRange(method, buffer, array, -3, -5),
          "fromIndex(-3) > toIndex(-5)");
      Class<IndexOutOfBoundsException> type = IndexOutOfBoundsException.class;
      assertRefused(type, () -> element.copyRange(method, buffer, array, -2, 77), -2);
      assertRefused(
          type,
          () -> element.copyRange(method, buffer, array, Integer.MIN_VALUE, Integer.MAX_VALUE),
          Integer.MIN_VALUE);
      assertRefused(type, () -> element.copyRange(method, buffer, array, 20, 21), 21);
      assertRefused(type, () -> element.copyRange(method, buffer, array, 11, 16), 5);
      assertRefused(type, () -> element.copyArray(method, buffer, array), 20);
      assertClosed(
          () -> element.copyRange(method, buffer, array, 11, 15),
          () -> element.copyRange(method, buffer, array, 20, 20));
    }
  }
}
