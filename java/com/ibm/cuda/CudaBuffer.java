package com.ibm.cuda;

import java.nio.Buffer;
import java.nio.ByteBuffer;
import java.nio.CharBuffer;
import java.nio.DoubleBuffer;
import java.nio.FloatBuffer;
import java.nio.IntBuffer;
import java.nio.LongBuffer;
import java.nio.ShortBuffer;
import java.util.Objects;

/**
 * Memory on a device, or a view of some.
 *
 * <p>Every copy and fill begins at this buffer's first byte; take a view to work elsewhere. What is
 * moved must fit, or the call gives {@link IndexOutOfBoundsException}. Values are little-endian on
 * the device, whatever a typed buffer's order; a {@link ByteBuffer} is copied as it is.
 *
 * <p>Methods that take no stream, or null, use the default stream; those of a buffer from {@link
 * CudaStream#allocate(long)} or {@link #on} use its stream. A copy to the host has finished when it
 * returns. A copy from the host has taken its data by then, and all later work sees it. Fills,
 * copies between buffers and the {@code Async} methods only start. The ranges of a copy between
 * buffers may overlap, as those of {@link System#arraycopy} may.
 */
public final class CudaBuffer implements AutoCloseable {
  /** Addresses and offsets must leave a byte of their word free. */
  private static final long ADDRESS_LIMIT = 1L << 56;

  final Region region;

  /** Keeps the buffer or module that owns the memory from being reported while a view lives. */
  private final Object owner;

  /** Null for a view. */
  private final LeakWatch watch;

  /**
   * Allocates memory, with arbitrary contents. It is usable at once on any stream.
   *
   * @param device where to allocate
   * @param byteCount the size, which may be 0
   * @throws CudaException if there is not enough memory
   */
  public CudaBuffer(CudaDevice device, long byteCount) throws CudaException {
    this(device, LeakWatch.Kind.BUFFER, Native.bufferAllocate(device.id(), byteCount), byteCount);
  }

  /** Makes a view. */
  CudaBuffer(Region region, Object owner) {
    this.region = region;
    this.owner = owner;
    this.watch = null;
  }

  /** Makes the owner of an id. */
  CudaBuffer(CudaDevice device, LeakWatch.Kind kind, long id, long byteCount) {
    this.region = new Region(id, byteCount);
    this.owner = this;
    this.watch = new LeakWatch(this, kind, id, device, byteCount);
  }

  /**
   * Extension: uses memory that another library owns. Close the result before that library frees
   * the memory; closing waits for its uses and frees nothing. A wrong address is not detected.
   *
   * <p>The device queues no work until the result is closed.
   *
   * @param device the device whose primary context holds the memory
   * @param address its device address
   * @param byteCount its size
   * @return a buffer over that memory
   * @throws CudaException if the device reports an error
   */
  public static CudaBuffer wrap(CudaDevice device, long address, long byteCount)
      throws CudaException {
    if (address < 0
        || byteCount < 0
        || byteCount > ADDRESS_LIMIT - address
        || (address == 0 && byteCount > 0)) {
      throw new IllegalArgumentException(
          String.format("%s bytes at 0x%x cannot be device memory", byteCount, address));
    }
    long id = Native.bufferWrap(device.id(), address, byteCount);
    return new CudaBuffer(device, LeakWatch.Kind.WRAPPED_BUFFER, id, byteCount);
  }

  /**
   * Extension: gives the device address, for another library to use while this buffer is open.
   *
   * <p>The device queues no work until this buffer, or the one that it is a view of, is closed.
   *
   * <p>The memory is from one of the driver's pools, so {@code cuIpcGetMemHandle} refuses it. For
   * that, let the other library allocate, and {@link #wrap} its memory.
   *
   * @return the address of this buffer's first byte
   * @throws CudaException if the device reports an error
   */
  public long getAddress() throws CudaException {
    return Native.bufferAddress(region.id, region.view) + region.offset;
  }

  /**
   * Gives the size, even after closing.
   *
   * @return bytes
   */
  public long getLength() {
    return region.length;
  }

  /**
   * Makes a view of the rest of this buffer, as {@link #slice} does.
   *
   * @param fromOffset the first byte
   * @return the view; this buffer itself if the offset is 0
   */
  public CudaBuffer atOffset(long fromOffset) {
    return slice(fromOffset, Math.max(fromOffset, region.length));
  }

  /**
   * Makes a view that shares this buffer's memory. Closing a view affects that object alone, and
   * closing the buffer that allocated the memory closes all its views.
   *
   * @param fromOffset the first byte
   * @param toOffset the byte after the last
   * @return the view; this buffer itself if the range is all of it
   */
  public CudaBuffer slice(long fromOffset, long toOffset) {
    Region.checkRange(fromOffset, toOffset, region.length);
    region.requireOpen();
    if (toOffset - fromOffset == region.length) {
      return this;
    }
    return new CudaBuffer(region.slice(fromOffset, toOffset - fromOffset), owner);
  }

  /**
   * Extension: makes a view whose copies and fills go in a stream's order. So do those of its
   * slices.
   *
   * @param stream a stream of the buffer's device
   * @return a new view of all the bytes
   */
  public CudaBuffer on(CudaStream stream) {
    Objects.requireNonNull(stream, "stream");
    region.requireOpen();
    return new CudaBuffer(region.on(stream), owner);
  }

  /**
   * Closes this buffer. Unless it is a view, this waits for the device's work and frees the memory.
   * Memory that {@linkplain CudaStream#allocate(long) belongs to a stream} is freed behind its
   * work, with no wait.
   *
   * @throws CudaException if that work failed; the buffer is closed all the same
   */
  @Override
  public void close() throws CudaException {
    if (watch == null) {
      region.closeView();
    } else {
      VirtualThreads.await(
          VirtualThreads.CLOSE,
          region.id,
          Native.DEFAULT_STREAM,
          () -> watch.close(this, Native::bufferClose));
    }
  }

  /**
   * Copies an array to the device.
   *
   * @param array the source
   * @throws CudaException if the device reports an error
   */
  public void copyFrom(byte[] array) throws CudaException {
    copyFrom(array, 0, array.length);
  }

  /**
   * Copies part of an array to the device.
   *
   * @param array the source
   * @param fromIndex its first element
   * @param toIndex the element after its last
   * @throws CudaException if the device reports an error
   */
  public void copyFrom(byte[] array, int fromIndex, int toIndex) throws CudaException {
    region.copy(Region.UP, array, Element.BYTE, array.length, fromIndex, toIndex);
  }

  /**
   * Copies an array to the device.
   *
   * @param array the source
   * @throws CudaException if the device reports an error
   */
  public void copyFrom(char[] array) throws CudaException {
    copyFrom(array, 0, array.length);
  }

  /**
   * Copies part of an array to the device.
   *
   * @param array the source
   * @param fromIndex its first element
   * @param toIndex the element after its last
   * @throws CudaException if the device reports an error
   */
  public void copyFrom(char[] array, int fromIndex, int toIndex) throws CudaException {
    region.copy(Region.UP, array, Element.CHAR, array.length, fromIndex, toIndex);
  }

  /**
   * Copies an array to the device.
   *
   * @param array the source
   * @throws CudaException if the device reports an error
   */
  public void copyFrom(short[] array) throws CudaException {
    copyFrom(array, 0, array.length);
  }

  /**
   * Copies part of an array to the device.
   *
   * @param array the source
   * @param fromIndex its first element
   * @param toIndex the element after its last
   * @throws CudaException if the device reports an error
   */
  public void copyFrom(short[] array, int fromIndex, int toIndex) throws CudaException {
    region.copy(Region.UP, array, Element.SHORT, array.length, fromIndex, toIndex);
  }

  /**
   * Copies an array to the device.
   *
   * @param array the source
   * @throws CudaException if the device reports an error
   */
  public void copyFrom(int[] array) throws CudaException {
    copyFrom(array, 0, array.length);
  }

  /**
   * Copies part of an array to the device.
   *
   * @param array the source
   * @param fromIndex its first element
   * @param toIndex the element after its last
   * @throws CudaException if the device reports an error
   */
  public void copyFrom(int[] array, int fromIndex, int toIndex) throws CudaException {
    region.copy(Region.UP, array, Element.INT, array.length, fromIndex, toIndex);
  }

  /**
   * Copies an array to the device.
   *
   * @param array the source
   * @throws CudaException if the device reports an error
   */
  public void copyFrom(long[] array) throws CudaException {
    copyFrom(array, 0, array.length);
  }

  /**
   * Copies part of an array to the device.
   *
   * @param array the source
   * @param fromIndex its first element
   * @param toIndex the element after its last
   * @throws CudaException if the device reports an error
   */
  public void copyFrom(long[] array, int fromIndex, int toIndex) throws CudaException {
    region.copy(Region.UP, array, Element.LONG, array.length, fromIndex, toIndex);
  }

  /**
   * Copies an array to the device.
   *
   * @param array the source
   * @throws CudaException if the device reports an error
   */
  public void copyFrom(float[] array) throws CudaException {
    copyFrom(array, 0, array.length);
  }

  /**
   * Copies part of an array to the device.
   *
   * @param array the source
   * @param fromIndex its first element
   * @param toIndex the element after its last
   * @throws CudaException if the device reports an error
   */
  public void copyFrom(float[] array, int fromIndex, int toIndex) throws CudaException {
    region.copy(Region.UP, array, Element.FLOAT, array.length, fromIndex, toIndex);
  }

  /**
   * Copies an array to the device.
   *
   * @param array the source
   * @throws CudaException if the device reports an error
   */
  public void copyFrom(double[] array) throws CudaException {
    copyFrom(array, 0, array.length);
  }

  /**
   * Copies part of an array to the device.
   *
   * @param array the source
   * @param fromIndex its first element
   * @param toIndex the element after its last
   * @throws CudaException if the device reports an error
   */
  public void copyFrom(double[] array, int fromIndex, int toIndex) throws CudaException {
    region.copy(Region.UP, array, Element.DOUBLE, array.length, fromIndex, toIndex);
  }

  /**
   * Copies the rest of a buffer to the device.
   *
   * @param source a buffer of any kind, whose position moves to its limit
   * @throws CudaException if the device reports an error
   */
  public void copyFrom(ByteBuffer source) throws CudaException {
    region.copy(Region.UP, source);
  }

  /**
   * Copies the rest of a buffer to the device.
   *
   * @param source a buffer of any kind, whose position moves to its limit
   * @throws CudaException if the device reports an error
   */
  public void copyFrom(CharBuffer source) throws CudaException {
    region.copy(Region.UP, source);
  }

  /**
   * Copies the rest of a buffer to the device.
   *
   * @param source a buffer of any kind, whose position moves to its limit
   * @throws CudaException if the device reports an error
   */
  public void copyFrom(ShortBuffer source) throws CudaException {
    region.copy(Region.UP, source);
  }

  /**
   * Copies the rest of a buffer to the device.
   *
   * @param source a buffer of any kind, whose position moves to its limit
   * @throws CudaException if the device reports an error
   */
  public void copyFrom(IntBuffer source) throws CudaException {
    region.copy(Region.UP, source);
  }

  /**
   * Copies the rest of a buffer to the device.
   *
   * @param source a buffer of any kind, whose position moves to its limit
   * @throws CudaException if the device reports an error
   */
  public void copyFrom(LongBuffer source) throws CudaException {
    region.copy(Region.UP, source);
  }

  /**
   * Copies the rest of a buffer to the device.
   *
   * @param source a buffer of any kind, whose position moves to its limit
   * @throws CudaException if the device reports an error
   */
  public void copyFrom(FloatBuffer source) throws CudaException {
    region.copy(Region.UP, source);
  }

  /**
   * Copies the rest of a buffer to the device.
   *
   * @param source a buffer of any kind, whose position moves to its limit
   * @throws CudaException if the device reports an error
   */
  public void copyFrom(DoubleBuffer source) throws CudaException {
    region.copy(Region.UP, source);
  }

  /**
   * Fills an array from the device.
   *
   * @param array the target
   * @throws CudaException if the device reports an error
   */
  public void copyTo(byte[] array) throws CudaException {
    copyTo(array, 0, array.length);
  }

  /**
   * Fills part of an array from the device.
   *
   * @param array the target
   * @param fromIndex its first element
   * @param toIndex the element after its last
   * @throws CudaException if the device reports an error
   */
  public void copyTo(byte[] array, int fromIndex, int toIndex) throws CudaException {
    region.copy(Region.DOWN, array, Element.BYTE, array.length, fromIndex, toIndex);
  }

  /**
   * Fills an array from the device.
   *
   * @param array the target
   * @throws CudaException if the device reports an error
   */
  public void copyTo(char[] array) throws CudaException {
    copyTo(array, 0, array.length);
  }

  /**
   * Fills part of an array from the device.
   *
   * @param array the target
   * @param fromIndex its first element
   * @param toIndex the element after its last
   * @throws CudaException if the device reports an error
   */
  public void copyTo(char[] array, int fromIndex, int toIndex) throws CudaException {
    region.copy(Region.DOWN, array, Element.CHAR, array.length, fromIndex, toIndex);
  }

  /**
   * Fills an array from the device.
   *
   * @param array the target
   * @throws CudaException if the device reports an error
   */
  public void copyTo(short[] array) throws CudaException {
    copyTo(array, 0, array.length);
  }

  /**
   * Fills part of an array from the device.
   *
   * @param array the target
   * @param fromIndex its first element
   * @param toIndex the element after its last
   * @throws CudaException if the device reports an error
   */
  public void copyTo(short[] array, int fromIndex, int toIndex) throws CudaException {
    region.copy(Region.DOWN, array, Element.SHORT, array.length, fromIndex, toIndex);
  }

  /**
   * Fills an array from the device.
   *
   * @param array the target
   * @throws CudaException if the device reports an error
   */
  public void copyTo(int[] array) throws CudaException {
    copyTo(array, 0, array.length);
  }

  /**
   * Fills part of an array from the device.
   *
   * @param array the target
   * @param fromIndex its first element
   * @param toIndex the element after its last
   * @throws CudaException if the device reports an error
   */
  public void copyTo(int[] array, int fromIndex, int toIndex) throws CudaException {
    region.copy(Region.DOWN, array, Element.INT, array.length, fromIndex, toIndex);
  }

  /**
   * Fills an array from the device.
   *
   * @param array the target
   * @throws CudaException if the device reports an error
   */
  public void copyTo(long[] array) throws CudaException {
    copyTo(array, 0, array.length);
  }

  /**
   * Fills part of an array from the device.
   *
   * @param array the target
   * @param fromIndex its first element
   * @param toIndex the element after its last
   * @throws CudaException if the device reports an error
   */
  public void copyTo(long[] array, int fromIndex, int toIndex) throws CudaException {
    region.copy(Region.DOWN, array, Element.LONG, array.length, fromIndex, toIndex);
  }

  /**
   * Fills an array from the device.
   *
   * @param array the target
   * @throws CudaException if the device reports an error
   */
  public void copyTo(float[] array) throws CudaException {
    copyTo(array, 0, array.length);
  }

  /**
   * Fills part of an array from the device.
   *
   * @param array the target
   * @param fromIndex its first element
   * @param toIndex the element after its last
   * @throws CudaException if the device reports an error
   */
  public void copyTo(float[] array, int fromIndex, int toIndex) throws CudaException {
    region.copy(Region.DOWN, array, Element.FLOAT, array.length, fromIndex, toIndex);
  }

  /**
   * Fills an array from the device.
   *
   * @param array the target
   * @throws CudaException if the device reports an error
   */
  public void copyTo(double[] array) throws CudaException {
    copyTo(array, 0, array.length);
  }

  /**
   * Fills part of an array from the device.
   *
   * @param array the target
   * @param fromIndex its first element
   * @param toIndex the element after its last
   * @throws CudaException if the device reports an error
   */
  public void copyTo(double[] array, int fromIndex, int toIndex) throws CudaException {
    region.copy(Region.DOWN, array, Element.DOUBLE, array.length, fromIndex, toIndex);
  }

  /**
   * Fills the rest of a buffer from the device.
   *
   * @param target a buffer of any kind, whose position moves to its limit
   * @throws CudaException if the device reports an error
   */
  public void copyTo(ByteBuffer target) throws CudaException {
    region.copy(Region.DOWN, target);
  }

  /**
   * Fills the rest of a buffer from the device.
   *
   * @param target a buffer of any kind, whose position moves to its limit
   * @throws CudaException if the device reports an error
   */
  public void copyTo(CharBuffer target) throws CudaException {
    region.copy(Region.DOWN, target);
  }

  /**
   * Fills the rest of a buffer from the device.
   *
   * @param target a buffer of any kind, whose position moves to its limit
   * @throws CudaException if the device reports an error
   */
  public void copyTo(ShortBuffer target) throws CudaException {
    region.copy(Region.DOWN, target);
  }

  /**
   * Fills the rest of a buffer from the device.
   *
   * @param target a buffer of any kind, whose position moves to its limit
   * @throws CudaException if the device reports an error
   */
  public void copyTo(IntBuffer target) throws CudaException {
    region.copy(Region.DOWN, target);
  }

  /**
   * Fills the rest of a buffer from the device.
   *
   * @param target a buffer of any kind, whose position moves to its limit
   * @throws CudaException if the device reports an error
   */
  public void copyTo(LongBuffer target) throws CudaException {
    region.copy(Region.DOWN, target);
  }

  /**
   * Fills the rest of a buffer from the device.
   *
   * @param target a buffer of any kind, whose position moves to its limit
   * @throws CudaException if the device reports an error
   */
  public void copyTo(FloatBuffer target) throws CudaException {
    region.copy(Region.DOWN, target);
  }

  /**
   * Fills the rest of a buffer from the device.
   *
   * @param target a buffer of any kind, whose position moves to its limit
   * @throws CudaException if the device reports an error
   */
  public void copyTo(DoubleBuffer target) throws CudaException {
    region.copy(Region.DOWN, target);
  }

  /**
   * Queues a copy from device memory that does not overlap this buffer.
   *
   * @param source a buffer on any device
   * @param fromOffset its first byte
   * @param toOffset the byte after its last
   * @throws CudaException if the device reports an error
   */
  public void copyFrom(CudaBuffer source, long fromOffset, long toOffset) throws CudaException {
    copyFromAsync(source, fromOffset, toOffset, null);
  }

  /**
   * Extension: queues on a stream a copy from device memory that does not overlap this buffer.
   *
   * @param source a buffer on any device
   * @param fromOffset its first byte
   * @param toOffset the byte after its last
   * @param stream a stream of this buffer's device, or null for the default stream
   * @throws CudaException if the device reports an error
   */
  public void copyFromAsync(CudaBuffer source, long fromOffset, long toOffset, CudaStream stream)
      throws CudaException {
    region.copyFrom(source.region, fromOffset, toOffset, stream);
  }

  /**
   * Extension: queues a copy from the rest of a pinned buffer, and moves its position to its limit.
   * Do not change those bytes until the stream has run the copy. The buffer may be dropped at once.
   *
   * @param source a buffer from {@link Cuda#allocatePinnedHostBuffer}, or a little-endian view of
   *     one
   * @param stream a stream of this buffer's device, or null for the default stream
   * @throws CudaException if the device reports an error
   */
  public void copyFromAsync(Buffer source, CudaStream stream) throws CudaException {
    region.copyAsync(Region.UP, source, stream);
  }

  /**
   * Extension: queues a copy to the rest of a pinned buffer, and moves its position to its limit.
   * Do not read those bytes until the stream has run the copy. The buffer may be dropped at once.
   *
   * @param target a buffer from {@link Cuda#allocatePinnedHostBuffer}, or a little-endian view of
   *     one
   * @param stream a stream of this buffer's device, or null for the default stream
   * @throws CudaException if the device reports an error
   */
  public void copyToAsync(Buffer target, CudaStream stream) throws CudaException {
    region.copyAsync(Region.DOWN, target, stream);
  }

  /**
   * Queues a fill with one byte.
   *
   * @param value what to store
   * @param count how many bytes
   * @throws CudaException if the device reports an error
   */
  public void fillByte(byte value, long count) throws CudaException {
    fillByteAsync(value, count, null);
  }

  /**
   * Extension: queues on a stream a fill with one byte.
   *
   * @param value what to store
   * @param count how many bytes
   * @param stream a stream of this buffer's device, or null for the default stream
   * @throws CudaException if the device reports an error
   */
  public void fillByteAsync(byte value, long count, CudaStream stream) throws CudaException {
    region.fill(value, Byte.BYTES, count, stream);
  }

  /**
   * Queues a fill with one char.
   *
   * @param value what to store
   * @param count how many chars
   * @throws CudaException if this buffer does not start at a multiple of 2 bytes
   */
  public void fillChar(char value, long count) throws CudaException {
    fillCharAsync(value, count, null);
  }

  /**
   * Extension: queues on a stream a fill with one char.
   *
   * @param value what to store
   * @param count how many chars
   * @param stream a stream of this buffer's device, or null for the default stream
   * @throws CudaException if this buffer does not start at a multiple of 2 bytes
   */
  public void fillCharAsync(char value, long count, CudaStream stream) throws CudaException {
    region.fill(value, Character.BYTES, count, stream);
  }

  /**
   * Queues a fill with one short.
   *
   * @param value what to store
   * @param count how many shorts
   * @throws CudaException if this buffer does not start at a multiple of 2 bytes
   */
  public void fillShort(short value, long count) throws CudaException {
    fillShortAsync(value, count, null);
  }

  /**
   * Extension: queues on a stream a fill with one short.
   *
   * @param value what to store
   * @param count how many shorts
   * @param stream a stream of this buffer's device, or null for the default stream
   * @throws CudaException if this buffer does not start at a multiple of 2 bytes
   */
  public void fillShortAsync(short value, long count, CudaStream stream) throws CudaException {
    region.fill(value, Short.BYTES, count, stream);
  }

  /**
   * Queues a fill with one int.
   *
   * @param value what to store
   * @param count how many ints
   * @throws CudaException if this buffer does not start at a multiple of 4 bytes
   */
  public void fillInt(int value, long count) throws CudaException {
    fillIntAsync(value, count, null);
  }

  /**
   * Extension: queues on a stream a fill with one int.
   *
   * @param value what to store
   * @param count how many ints
   * @param stream a stream of this buffer's device, or null for the default stream
   * @throws CudaException if this buffer does not start at a multiple of 4 bytes
   */
  public void fillIntAsync(int value, long count, CudaStream stream) throws CudaException {
    region.fill(value, Integer.BYTES, count, stream);
  }

  /**
   * Queues a fill with one float.
   *
   * @param value what to store
   * @param count how many floats
   * @throws CudaException if this buffer does not start at a multiple of 4 bytes
   */
  public void fillFloat(float value, long count) throws CudaException {
    fillFloatAsync(value, count, null);
  }

  /**
   * Extension: queues on a stream a fill with one float.
   *
   * @param value what to store
   * @param count how many floats
   * @param stream a stream of this buffer's device, or null for the default stream
   * @throws CudaException if this buffer does not start at a multiple of 4 bytes
   */
  public void fillFloatAsync(float value, long count, CudaStream stream) throws CudaException {
    region.fill(Float.floatToRawIntBits(value), Float.BYTES, count, stream);
  }
}
