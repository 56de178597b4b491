package com.ibm.cuda.extensions;

import static com.ibm.cuda.support.CudaAssertions.assertClosed;
import static com.ibm.cuda.support.CudaAssertions.assertCode;
import static com.ibm.cuda.support.CudaAssertions.assertEventuallyAfterGc;
import static com.ibm.cuda.support.CudaAssertions.assertMentions;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertThrowsExactly;

import com.ibm.cuda.Cuda;
import com.ibm.cuda.CudaBuffer;
import com.ibm.cuda.CudaDevice;
import com.ibm.cuda.CudaError;
import com.ibm.cuda.CudaException;
import com.ibm.cuda.CudaStream;
import com.ibm.cuda.support.Backend;
import com.ibm.cuda.support.Emulator;
import com.ibm.cuda.support.Hold;
import com.ibm.cuda.support.NeedsTwoDevices;
import com.ibm.cuda.support.Threads;
import java.nio.Buffer;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.IntBuffer;
import java.nio.ReadOnlyBufferException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.function.Function;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.function.Executable;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** Asynchronous copies and fills. */
@SuppressWarnings("try")
class AsyncCopyTest extends ExtensionTest {
  private static final int BYTES = 256;

  /** A way to look at pinned memory. */
  enum View {
    BYTE(1, bytes -> bytes),
    BIG_ENDIAN_BYTE(1, bytes -> bytes.order(ByteOrder.BIG_ENDIAN)),
    CHAR(2, ByteBuffer::asCharBuffer),
    SHORT(2, ByteBuffer::asShortBuffer),
    INT(4, ByteBuffer::asIntBuffer),
    FLOAT(4, ByteBuffer::asFloatBuffer),
    LONG(8, ByteBuffer::asLongBuffer),
    DOUBLE(8, ByteBuffer::asDoubleBuffer);

    final int size;

    @SuppressWarnings("ImmutableEnumChecker") // These functions have no state.
    final Function<ByteBuffer, Buffer> cast;

    View(int size, Function<ByteBuffer, Buffer> cast) {
      this.size = size;
      this.cast = cast;
    }
  }

  private final byte[] content = randomBytes(BYTES, 1);
  private CudaStream stream;

  @BeforeEach
  void prepare() throws CudaException {
    stream = nonBlockingStream();
  }

  @ParameterizedTest
  @EnumSource(View.class)
  void uploadsFromPositionToLimit(View view) throws CudaException {
    CudaBuffer target = bufferOf(new byte[BYTES]);
    Buffer source = view.cast.apply(sliceAt(3, pinned(content))).position(2).limit(11);
    target.atOffset(5).copyFromAsync(source, stream);
    assertEquals(11, source.position());
    assertEquals(11, source.limit());
    stream.synchronize();

    byte[] expected = new byte[BYTES];
    System.arraycopy(content, 3 + 2 * view.size, expected, 5, 9 * view.size);
    assertArrayEquals(expected, bytesOf(target));
  }

  @ParameterizedTest
  @EnumSource(View.class)
  void downloadsFromPositionToLimit(View view) throws CudaException {
    ByteBuffer host = pinned(new byte[BYTES]);
    Buffer target = view.cast.apply(sliceAt(3, host)).position(2).limit(11);
    bufferOf(content).atOffset(5).copyToAsync(target, stream);
    assertEquals(11, target.position());
    stream.synchronize();

    byte[] expected = new byte[BYTES];
    System.arraycopy(content, 5, expected, 3 + 2 * view.size, 9 * view.size);
    assertEquals(ByteBuffer.wrap(expected), host);
  }

  @Test
  void copiesARangeBetweenDeviceBuffers() throws CudaException {
    CudaBuffer target = buffer(100);
    target.copyFromAsync(bufferOf(content).atOffset(3), 10, 110, stream);
    stream.synchronize();
    assertArrayEquals(Arrays.copyOfRange(content, 13, 113), bytesOf(target));
  }

  @Test
  @NeedsTwoDevices
  void copiesFromAnotherDevice() throws CudaException {
    Words remote = own(new Words(new CudaDevice(1), WORDS));
    remote.upload(random);
    Words local = words();
    local.copyAsync(remote, stream);
    stream.synchronize();
    local.verify();
  }

  @Test
  void fillsTheFirstElementsOfEachType() throws CudaException {
    Words words = words();
    words.buffer.fillFloatAsync(-0f, 7, stream);
    words.buffer.fillIntAsync(0x01020304, 5, stream);
    words.buffer.fillCharAsync((char) 0xFEDC, 7, stream);
    words.buffer.fillShortAsync((short) -2, 4, stream);
    words.buffer.atOffset(1).fillByteAsync((byte) 0x80, 2, stream);
    stream.synchronize();
    words.expect(
        new int[] {
          0xFF8080FE, 0xFFFEFFFE, 0xFEDCFEDC, 0x0102FEDC, 0x01020304, 0x80000000, 0x80000000, 0
        });
    words.verify();
  }

  @Test
  void onlyQueuesAndKeepsTheStreamsOrder() throws Exception {
    Sequence sequence = sequence();
    Words first = words();
    Words second = words();
    IntBuffer in = pinnedWords();
    IntBuffer out = pinnedWords();
    int[] input = random.ints(WORDS).toArray();
    in.put(input);
    Threads.Task work =
        () -> {
          first.buffer.copyFromAsync(in.clear(), stream);
          first.expect(input);
          sequence.run(random, stream, first, 3);
          second.copyAsync(first, stream);
          first.fillAsync(1, stream);
          second.buffer.copyToAsync(out.clear(), stream);
        };
    work.run(); // The driver loads its own copy and fill kernels at their first use.
    stream.synchronize();
    out.clear().put(new int[WORDS]);

    try (Hold hold = hold(stream)) {
      work.run();
      assertEquals(CudaError.NotReady, stream.query());
      assertEquals(IntBuffer.allocate(WORDS), out.clear());
    }
    stream.synchronize();
    second.verify(out);
    first.verify();
  }

  @Test
  void aNullStreamIsTheDefaultStream() throws CudaException {
    Words first = words();
    Words second = words();
    IntBuffer host = pinnedWords();
    CudaStream blocking = stream();
    Sequence sequence = sequence();
    first.fillAsync(3, null);
    sequence.run(random, blocking, first, 5);
    second.copyAsync(first, null);
    second.buffer.copyToAsync(host, null);
    first.fillAsync(4, blocking);
    first.buffer.copyFromAsync(host.flip(), null);
    first.expect(second.expected);
    first.verify();
  }

  @Test
  void droppedPinnedMemoryLivesUntilItsCopiesAreDone() throws Exception {
    byte[] large = randomBytes(3 << 20, 2);
    CudaBuffer target = buffer(large.length);
    CudaBuffer source = bufferOf(large);
    boolean counted = Backend.isEmulator();
    ByteBuffer[] hosts = {pinned(large), pinned(large)};
    long pinnedBytes;
    try (Hold hold = hold(stream)) {
      target.copyFromAsync(hosts[0], stream);
      source.copyToAsync(hosts[1].asLongBuffer(), stream);
      pinnedBytes = counted ? Emulator.live("pinnedBytes") : 0;
      Arrays.fill(hosts, null);
      collect();
      collect();
      // Had the pool taken the source back, one of these would overwrite it.
      pinned(new byte[large.length]);
      pinned(new byte[large.length]);
    }
    stream.synchronize();
    if (counted) {
      assertEventuallyAfterGc(
          "both buffers are freed",
          () -> Emulator.live("pinnedBytes") <= pinnedBytes - 2L * large.length);
    }
    assertArrayEquals(large, bytesOf(target));
  }

  @Test
  void manyDroppedBuffersArriveIntactWhileTheCollectorRuns() throws CudaException {
    int pieces = 200;
    byte[] all = randomBytes(pieces * BYTES, 3);
    CudaBuffer target = buffer(all.length);
    for (int from = 0; from < all.length; from += BYTES) {
      target
          .atOffset(from)
          .copyFromAsync(pinned(Arrays.copyOfRange(all, from, from + BYTES)), stream);
      if (from % (50 * BYTES) == 0) {
        System.gc();
      }
    }
    stream.close();
    System.gc();
    device.synchronize();
    assertArrayEquals(all, bytesOf(target));
  }

  @Test
  void refusesPageableMemoryAndNamesTheMethodToUse() throws CudaException {
    CudaBuffer target = buffer(BYTES);
    ByteBuffer direct = ByteBuffer.allocateDirect(BYTES).order(ByteOrder.LITTLE_ENDIAN);
    for (Buffer pageable :
        List.of(ByteBuffer.allocate(BYTES), IntBuffer.allocate(4), direct, direct.asIntBuffer())) {
      for (Executable copy : bothWays(target, pageable)) {
        assertMentions(
            assertThrows(IllegalArgumentException.class, copy), "allocatePinnedHostBuffer");
      }
      assertEquals(0, pageable.position());
    }
  }

  @Test
  void refusesABigEndianTypedView() throws CudaException {
    Buffer swapped = pinned(content).order(ByteOrder.BIG_ENDIAN).asIntBuffer();
    assertRefused(bothWays(buffer(BYTES), swapped));
    assertEquals(0, swapped.position());
  }

  @Test
  void readOnlyMemoryIsASourceButNoTarget() throws CudaException {
    CudaBuffer target = buffer(BYTES);
    ByteBuffer readOnly = pinned(content).asReadOnlyBuffer();
    assertThrows(ReadOnlyBufferException.class, () -> target.copyToAsync(readOnly, stream));
    target.copyFromAsync(readOnly, stream);
    stream.synchronize();
    assertArrayEquals(content, bytesOf(target));
  }

  @Test
  void checksRangesAsBlockingCallsDo() throws CudaException {
    CudaBuffer small = bufferOf(new byte[16]);
    CudaBuffer large = bufferOf(content);
    ByteBuffer host = pinned(content);
    List<Executable> outOfBounds = new ArrayList<>(List.of(bothWays(small, host)));
    outOfBounds.add(() -> small.copyFromAsync(large, 0, 17, stream));
    outOfBounds.add(() -> small.copyFromAsync(large, -1, 3, stream));
    outOfBounds.add(() -> large.copyFromAsync(small, 8, 17, stream));
    outOfBounds.add(() -> small.fillIntAsync(1, 5, stream));
    outOfBounds.add(() -> small.fillByteAsync((byte) 1, -1, stream));
    outOfBounds.add(() -> small.fillIntAsync(1, 1L << 62, stream));
    outOfBounds.forEach(call -> assertThrowsExactly(IndexOutOfBoundsException.class, call));
    assertRefused(() -> small.copyFromAsync(large, 5, 3, stream));
    assertCode(CudaError.InvalidValue, () -> small.atOffset(1).fillIntAsync(1, 1, stream));
    for (Executable copy : bothWays(small, null)) {
      assertThrows(NullPointerException.class, copy);
    }
    assertEquals(0, host.position());

    small.copyFromAsync(Cuda.allocatePinnedHostBuffer(0), stream);
    small.copyFromAsync(host.position(BYTES), stream);
    small.fillIntAsync(1, 0, stream);
    stream.synchronize();
    assertArrayEquals(new byte[16], bytesOf(small));
  }

  @Test
  void refusesClosedBuffersAndStreams() throws CudaException {
    ByteBuffer host = pinned(content);
    CudaBuffer open = buffer(BYTES);
    CudaBuffer closed = buffer(BYTES);
    closed.close();
    assertClosed(bothWays(closed, host));
    assertClosed(
        () -> open.copyFromAsync(closed, 0, 1, stream),
        () -> closed.copyFromAsync(open, 0, 1, stream),
        () -> closed.fillIntAsync(1, 1, stream));
    stream.close();
    assertClosed(bothWays(open, host));
    assertClosed(() -> open.fillIntAsync(1, 1, stream));
    assertEquals(0, host.position());
  }

  private Executable[] bothWays(CudaBuffer buffer, Buffer host) {
    return new Executable[] {
      () -> buffer.copyFromAsync(host, stream), () -> buffer.copyToAsync(host, stream)
    };
  }

  private static ByteBuffer pinned(byte[] bytes) throws CudaException {
    return Cuda.allocatePinnedHostBuffer(bytes.length).put(bytes).flip();
  }

  private static ByteBuffer sliceAt(int offset, ByteBuffer bytes) {
    return bytes.duplicate().position(offset).slice().order(ByteOrder.LITTLE_ENDIAN);
  }
}
