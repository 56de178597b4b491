package com.ibm.cuda.contract;

import static com.ibm.cuda.contract.Fixtures.MIB;
import static com.ibm.cuda.contract.Fixtures.assertAllThrow;
import static com.ibm.cuda.contract.Fixtures.assertRefused;
import static com.ibm.cuda.contract.Fixtures.firstInt;
import static com.ibm.cuda.support.CudaAssertions.assertClosed;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrowsExactly;

import com.ibm.cuda.CudaBuffer;
import com.ibm.cuda.CudaException;
import com.ibm.cuda.support.DeviceTest;
import java.nio.Buffer;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.CharBuffer;
import java.nio.ReadOnlyBufferException;
import java.nio.channels.FileChannel;
import java.nio.charset.StandardCharsets;
import java.util.EnumSet;
import java.util.List;
import java.util.Set;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * The NIO overloads of {@code copyFrom} and {@code copyTo}: positions, byte order, read-only
 * buffers.
 */
class NioCopyTest extends DeviceTest {
  private static final Set<HostMemory> KINDS = EnumSet.complementOf(EnumSet.of(HostMemory.ARRAY));

  @ParameterizedTest
  @EnumSource(Element.class)
  void successMovesThePositionAndNothingElse(Element element) throws Exception {
    CudaBuffer buffer = buffer(64);
    for (HostMemory kind : KINDS) {
      Buffer host = kind.create(element, 10).position(1).mark().limit(7);
      ByteOrder order = element.order(host);
      for (String method : List.of("copyFrom", "copyTo")) {
        element.copyBuffer(method, buffer, host.position(2));
        assertEquals(
            List.of(7, 7, 1, order),
            List.of(host.position(), host.limit(), host.reset().position(), element.order(host)),
            kind + " " + method);
      }
    }
  }

  @ParameterizedTest
  @EnumSource(Element.class)
  void failureLeavesThePosition(Element element) throws Exception {
    CudaBuffer small = buffer(8L * element.size - 1);
    CudaBuffer closed = buffer(64);
    closed.close();
    for (HostMemory kind : KINDS) {
      Buffer host = kind.create(element, 10).position(2);
      Buffer readOnly = element.readOnly(host);
      for (String method : List.of("copyFrom", "copyTo")) {
        assertRefused(
            IndexOutOfBoundsException.class, () -> element.copyBuffer(method, small, host), 8);
        assertClosed(() -> element.copyBuffer(method, closed, host));
        assertThrowsExactly(
            NullPointerException.class, () -> element.copyBuffer(method, closed, null));
      }
      assertRefused(
          IndexOutOfBoundsException.class,
          () -> element.copyBuffer("copyFrom", small, readOnly),
          8);
      assertClosed(() -> element.copyBuffer("copyFrom", closed, readOnly));
      assertEquals(List.of(2, 2), List.of(host.position(), readOnly.position()), kind.name());
    }
  }

  @ParameterizedTest
  @EnumSource(Element.class)
  void readOnlyTargetIsRefusedAndUnchanged(Element element) throws Exception {
    CudaBuffer buffer = bufferOf(randomBytes(64, 1));
    byte[] content = randomBytes(4 * element.size, 2);
    for (HostMemory kind : KINDS) {
      Buffer host = kind.create(element, 4);
      element.store(host, content);
      Buffer readOnly = element.readOnly(host);
      assertThrowsExactly(
          ReadOnlyBufferException.class,
          () -> element.copyBuffer("copyTo", buffer, readOnly),
          kind.name());
      assertEquals(0, readOnly.position());
      assertArrayEquals(content, element.load(host, 4), kind.name());
    }
  }

  @Test
  void readOnlyFileMappingIsOnlyASource() throws Exception {
    byte[] content = randomBytes(MIB + 1, 3);
    ByteBuffer mapped =
        HostMemory.mapTemporaryFile(content, FileChannel.MapMode.READ_ONLY, content.length);
    CudaBuffer buffer = buffer(content.length);
    assertAllThrow(
        ReadOnlyBufferException.class,
        () -> buffer.copyTo(mapped),
        () -> buffer.copyTo(mapped.asLongBuffer()));
    buffer.copyFrom(mapped);
    assertArrayEquals(content, bytesOf(buffer));
  }

  @ParameterizedTest
  @EnumSource(value = Element.class, names = "BYTE", mode = EnumSource.Mode.EXCLUDE)
  void typedReadOnlyHeapTargetWithNothingLeftIsAccepted(Element element) throws Exception {
    Buffer exhausted = element.readOnly(HostMemory.HEAP.create(element, 3)).position(3);
    element.copyBuffer("copyTo", buffer(8), exhausted);
    assertEquals(3, exhausted.position());
  }

  @Test
  void typedBuffersCarryValuesWhateverTheirOrder() throws CudaException {
    CudaBuffer buffer = buffer(4);
    for (ByteBuffer bigEndian : List.of(ByteBuffer.allocate(4), ByteBuffer.allocateDirect(4))) {
      buffer.copyFrom(bigEndian.asIntBuffer().put(0, 1));
      assertEquals(1, firstInt(buffer));
      buffer.fillInt(2, 1);
      buffer.copyTo(bigEndian.asIntBuffer());
      assertEquals(2, bigEndian.getInt(0));
    }
  }

  @ParameterizedTest
  @ValueSource(ints = {1, 300_001})
  void wrappedStringIsASource(int repeats) throws CudaException {
    String text = "a\u20ac".repeat(repeats);
    CudaBuffer buffer = buffer(2L * text.length());
    CharBuffer wrapped = CharBuffer.wrap("skip" + text).position(4);
    assertThrowsExactly(ReadOnlyBufferException.class, () -> buffer.copyTo(wrapped));
    buffer.copyFrom(wrapped);
    assertFalse(wrapped.hasRemaining());
    assertArrayEquals(text.getBytes(StandardCharsets.UTF_16LE), bytesOf(buffer));
  }
}
