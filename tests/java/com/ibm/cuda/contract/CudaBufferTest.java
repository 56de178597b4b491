package com.ibm.cuda.contract;

import static com.ibm.cuda.contract.Fixtures.ONE_THREAD;
import static com.ibm.cuda.contract.Fixtures.assertAllGive;
import static com.ibm.cuda.contract.Fixtures.assertRefused;
import static com.ibm.cuda.support.CudaAssertions.assertClosed;
import static com.ibm.cuda.support.CudaAssertions.assertCode;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertNotSame;
import static org.junit.jupiter.api.Assertions.assertSame;
import static org.junit.jupiter.api.Assertions.assertThrowsExactly;

import com.ibm.cuda.CudaBuffer;
import com.ibm.cuda.CudaError;
import com.ibm.cuda.CudaException;
import com.ibm.cuda.support.DeviceTest;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Allocation, fills, device-to-device copies, views and their lifetimes. */
class CudaBufferTest extends DeviceTest {
  private static final byte[] DIGITS = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9};

  @ParameterizedTest
  @ValueSource(longs = {-1, Long.MIN_VALUE, Long.MAX_VALUE, 1L << 50})
  void impossibleSizeGivesMemoryAllocation(long size) {
    assertFalse(
        assertCode(CudaError.MemoryAllocation, () -> new CudaBuffer(device, size)).isFatal());
  }

  @Test
  void lengthIsExactAndOutlivesTheBuffer() throws CudaException {
    CudaBuffer buffer = buffer(1001);
    buffer.close();
    assertEquals(1001, buffer.getLength());
  }

  @Test
  void emptyBufferIsOpen() throws Exception {
    CudaBuffer empty = buffer(0);
    assertEquals(0, empty.getLength());
    empty.copyFrom(new int[0]);
    empty.copyTo(new byte[0]);
    empty.copyFrom(buffer(0), 0, 0);
    empty.fillInt(1, 0);
    Fixtures.kernel("saxpy").launch(ONE_THREAD, empty, empty, 1f, 0);
    ByteBuffer withoutAddress =
        HostMemory.mapTemporaryFile(new byte[0], FileChannel.MapMode.READ_WRITE, 0);
    buffer(4).copyFrom(withoutAddress);
    buffer(4).copyTo(withoutAddress.asIntBuffer());
    assertThrowsExactly(IndexOutOfBoundsException.class, () -> empty.copyFrom(new byte[1]));
    empty.close();
    assertClosed(() -> empty.copyFrom(new int[0]));
  }

  @Test
  void fillsWriteTheFirstElementsLittleEndian() throws CudaException {
    CudaBuffer buffer = bufferOf(DIGITS);
    buffer.fillInt(0x11223344, 2);
    assertArrayEquals(
        new byte[] {0x44, 0x33, 0x22, 0x11, 0x44, 0x33, 0x22, 0x11, 8, 9}, bytesOf(buffer));
    buffer.fillChar('\ufffe', 3);
    buffer.fillShort((short) 0x0102, 2);
    buffer.fillByte((byte) -5, 1);
    assertArrayEquals(new byte[] {-5, 1, 2, 1, -2, -1, 0x22, 0x11, 8, 9}, bytesOf(buffer));
  }

  @ParameterizedTest
  @ValueSource(ints = {0x3fc00000, 0x80000000, 0x7fc01234})
  void floatIsFilledAsItsRawBits(int bits) throws CudaException {
    CudaBuffer buffer = buffer(8);
    buffer.fillFloat(Float.intBitsToFloat(bits), 2);
    assertArrayEquals(new int[] {bits, bits}, intsOf(buffer));
  }

  @Test
  void fillCountMustFit() throws CudaException {
    CudaBuffer buffer = buffer(11);
    Class<IndexOutOfBoundsException> type = IndexOutOfBoundsException.class;
    assertRefused(type, () -> buffer.fillByte((byte) 0, 12), 12);
    assertRefused(type, () -> buffer.fillChar('a', 6), 6);
    assertRefused(type, () -> buffer.fillShort((short) 0, 6), 6);
    assertRefused(type, () -> buffer.fillFloat(0, 3), 3);
    for (long count : new long[] {3, -1, 1L << 62, Long.MAX_VALUE, Long.MIN_VALUE}) {
      assertRefused(type, () -> buffer.fillInt(0, count), count);
    }
    buffer.close();
    assertRefused(type, () -> buffer.fillInt(0, 3), 3);
    assertClosed(() -> buffer.fillInt(0, 2), () -> buffer.fillByte((byte) 0, 0));
  }

  @Test
  void wideFillsMustBeAlignedUnlessEmpty() throws CudaException {
    CudaBuffer buffer = bufferOf(DIGITS);
    assertAllGive(
        CudaError.InvalidValue,
        () -> buffer.atOffset(1).fillChar('a', 1),
        () -> buffer.atOffset(1).fillShort((short) 0, 1),
        () -> buffer.atOffset(2).fillInt(0, 1),
        () -> buffer.atOffset(3).fillFloat(0, 1));
    buffer.atOffset(1).fillInt(1, 0);
    buffer.atOffset(1).fillShort((short) 1, 0);
    assertArrayEquals(DIGITS, bytesOf(buffer));
  }

  @Test
  void deviceCopyTakesARangeOfTheSourceToByteZero() throws CudaException {
    CudaBuffer target = bufferOf(new byte[5]);
    target.copyFrom(bufferOf(DIGITS).atOffset(2), 3, 6);
    assertArrayEquals(new byte[] {5, 6, 7, 0, 0}, bytesOf(target));
  }

  @Test
  void deviceCopyChecksInOrder() throws CudaException {
    CudaBuffer target = buffer(4);
    CudaBuffer source = buffer(10);
    CudaBuffer view = source.atOffset(1);
    source.close();
    assertRefused(IllegalArgumentException.class, () -> target.copyFrom(source, -3, -5), -3, -5);
    assertRefused(IndexOutOfBoundsException.class, () -> target.copyFrom(source, -2, 77), -2);
    assertRefused(IndexOutOfBoundsException.class, () -> target.copyFrom(source, 2, 77), 77);
    assertRefused(IndexOutOfBoundsException.class, () -> target.copyFrom(source, 2, 9), 7);
    assertClosed(
        () -> target.copyFrom(source, 0, 4),
        () -> target.copyFrom(view, 0, 0),
        () -> source.copyFrom(target, 0, 4));
  }

  @Test
  void viewsShareMemoryAndCountFromTheirOwnStart() throws CudaException {
    CudaBuffer owner = bufferOf(DIGITS);
    CudaBuffer inner = owner.atOffset(2).slice(1, 4);
    assertArrayEquals(new byte[] {3, 4, 5}, bytesOf(inner));
    inner.fillByte((byte) 0, 3);
    assertArrayEquals(new byte[] {0, 1, 2, 0, 0, 0, 6, 7, 8, 9}, bytesOf(owner));
    assertThrowsExactly(IndexOutOfBoundsException.class, () -> inner.fillByte((byte) 0, 4));
  }

  @Test
  void wholeRangeViewIsTheSameObject() throws CudaException {
    CudaBuffer owner = buffer(10);
    assertSame(owner, owner.slice(0, 10));
    assertSame(owner, owner.atOffset(0));
    CudaBuffer view = owner.slice(0, 9);
    assertNotSame(owner, view);
    assertSame(view, view.atOffset(0));
  }

  @Test
  void emptyViewIsLegalEvenAsAnArgument() throws CudaException {
    CudaBuffer end = buffer(8).atOffset(8);
    assertEquals(0, end.getLength());
    Fixtures.kernel("saxpy").launch(ONE_THREAD, end, end, 1f, 0);
    device.synchronize();
  }

  @Test
  void viewRangesAreChecked() throws CudaException {
    CudaBuffer buffer = buffer(10);
    assertRefused(
        IllegalArgumentException.class, () -> buffer.slice(5, 3), "fromIndex(5) > toIndex(3)");
    assertRefused(IndexOutOfBoundsException.class, () -> buffer.slice(-1, 12), -1);
    assertRefused(IndexOutOfBoundsException.class, () -> buffer.slice(0, 12), 12);
    assertRefused(IndexOutOfBoundsException.class, () -> buffer.atOffset(-1), -1);
    assertRefused(IndexOutOfBoundsException.class, () -> buffer.atOffset(11), 11);
    buffer.close();
    assertClosed(() -> buffer.atOffset(0), () -> buffer.slice(0, 10), () -> buffer.slice(1, 2));
  }

  @Test
  void closingTheOwnerKillsEveryView() throws CudaException {
    CudaBuffer owner = buffer(10);
    CudaBuffer view = owner.atOffset(1);
    CudaBuffer inner = view.atOffset(1);
    owner.close();
    owner.close();
    buffer(10);
    assertClosed(
        () -> bytesOf(view),
        () -> inner.fillByte((byte) 0, 1),
        () -> inner.atOffset(1),
        () -> view.atOffset(0));
    view.close();
  }

  @Test
  void closingAViewKillsThatObjectAlone() throws CudaException {
    CudaBuffer owner = bufferOf(DIGITS);
    CudaBuffer view = owner.atOffset(4);
    CudaBuffer inner = view.atOffset(4);
    view.close();
    assertClosed(() -> bytesOf(view), () -> view.atOffset(1));
    assertArrayEquals(new byte[] {8, 9}, bytesOf(inner));
    assertArrayEquals(DIGITS, bytesOf(owner));
  }
}
