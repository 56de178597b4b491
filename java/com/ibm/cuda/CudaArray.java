package com.ibm.cuda;

import java.lang.reflect.Array;

/**
 * Extension: device memory that holds one primitive type, and counts in elements.
 *
 * <p>{@link CudaStream#upload(float[])} and {@link CudaStream#allocate(Class, long)} make one. A
 * kernel takes it wherever it takes a {@link CudaBuffer}, and its copies are ordered as those of
 * {@linkplain #asBuffer its buffer} are. Every copy begins at this array's first element; take a
 * {@linkplain #slice slice} to work elsewhere. What is moved must fit, or the call gives {@link
 * IndexOutOfBoundsException}.
 *
 * @param <T> {@code byte[]}, {@code char[]}, {@code short[]}, {@code int[]}, {@code long[]}, {@code
 *     float[]} or {@code double[]}
 */
public final class CudaArray<T> implements AutoCloseable {
  /** The most bytes of rows that are gathered on the heap for one transfer. */
  private static final int PIECE_BYTES = 64 << 20;

  final CudaBuffer buffer;

  private final Class<T> type;
  final Element element;

  private CudaArray(Class<T> type, Element element, CudaBuffer buffer) {
    this.type = type;
    this.element = element;
    this.buffer = buffer;
  }

  /**
   * Makes a view of a buffer as an array. Closing the result affects that object alone, so the
   * buffer's owner still closes the buffer.
   *
   * <p>Alignment is counted from the start of the allocation. The address of {@linkplain
   * CudaBuffer#wrap wrapped} memory or of a global is taken to be aligned.
   *
   * @param <T> the array type
   * @param type such as {@code float[].class}
   * @param buffer the memory
   * @return an array over all of the buffer
   * @throws IllegalArgumentException if the type is not one of the seven, or the buffer's offset or
   *     length is not a multiple of an element's size
   */
  public static <T> CudaArray<T> over(Class<T> type, CudaBuffer buffer) {
    Element element = Element.ofArray(type);
    Region region = buffer.region;
    if (region.offset % element.size != 0 || region.length % element.size != 0) {
      throw new IllegalArgumentException(
          String.format(
              "a %s needs an offset and a length that are multiples of %s bytes, but the buffer has"
                  + " %s bytes at offset %s",
              type.getTypeName(), element.size, region.length, region.offset));
    }
    return new CudaArray<>(type, element, view(buffer, 0, region.length));
  }

  /** Unlike {@link CudaBuffer#slice}, never gives the buffer itself, which a close would free. */
  private static CudaBuffer view(CudaBuffer buffer, long fromOffset, long toOffset) {
    CudaBuffer part = buffer.slice(fromOffset, toOffset);
    if (part != buffer) {
      return part;
    }
    Region region = buffer.region;
    return new CudaBuffer(region.slice(0, region.length), buffer);
  }

  static <T> CudaArray<T> allocate(CudaStream stream, Class<T> type, long count)
      throws CudaException {
    Element element = Element.ofArray(type);
    long most = Long.MAX_VALUE / element.size;
    if (count < 0 || count > most) {
      throw new IllegalArgumentException(
          "the count must be from 0 to " + most + ", but is " + count);
    }
    return new CudaArray<>(type, element, stream.allocate(count * element.size));
  }

  static <T> CudaArray<T> upload(CudaStream stream, Class<T> type, T values) throws CudaException {
    CudaArray<T> array = allocate(stream, type, Array.getLength(values));
    try {
      array.copyFrom(values);
      return array;
    } catch (Throwable failure) {
      array.closeAfter(failure);
      throw failure;
    }
  }

  static <T> CudaArray<T> uploadRows(CudaStream stream, T[] given) throws CudaException {
    // The rows are read twice, and another thread could replace one in between.
    T[] rows = given.clone();
    @SuppressWarnings("unchecked") // No primitive array type has subtypes, and others are refused.
    Class<T> type = (Class<T>) rows.getClass().getComponentType();
    Element.ofArray(type);
    long count = 0;
    for (int index = 0; index < rows.length; index++) {
      if (rows[index] == null) {
        throw new NullPointerException("row " + index + " is null");
      }
      count += Array.getLength(rows[index]);
    }
    CudaArray<T> array = allocate(stream, type, count);
    try {
      array.copyRows(rows);
      return array;
    } catch (Throwable failure) {
      array.closeAfter(failure);
      throw failure;
    }
  }

  /** Fills this array from rows that have exactly its length between them. */
  private void copyRows(T[] rows) throws CudaException {
    long count = longLength();
    int capacity = (int) Math.min(count, PIECE_BYTES / element.size);
    T piece = newArray(capacity);
    long sent = 0;
    int gathered = 0;
    for (T row : rows) {
      int rowLength = Array.getLength(row);
      for (int taken = 0; taken < rowLength; ) {
        int run = Math.min(rowLength - taken, capacity - gathered);
        System.arraycopy(row, taken, piece, gathered, run);
        taken += run;
        gathered += run;
        if (gathered == capacity || sent + gathered == count) {
          copy(buffer.atOffset(sent * element.size), Region.UP, piece, 0, gathered);
          sent += gathered;
          gathered = 0;
        }
      }
    }
  }

  private void closeAfter(Throwable failure) {
    try {
      close();
    } catch (CudaException | RuntimeException e) {
      failure.addSuppressed(e);
    }
  }

  /**
   * Counts the elements, even after closing. The result fits a kernel's {@code int} parameter.
   *
   * @return how many there are
   * @throws ArithmeticException if an {@code int} cannot hold that; see {@link #longLength}
   */
  public int length() {
    long count = longLength();
    if (count > Integer.MAX_VALUE) {
      throw new ArithmeticException(
          "this array has "
              + count
              + " elements, which is too many for an int or a Java array; use longLength() and"
              + " slices");
    }
    return (int) count;
  }

  /**
   * Counts the elements of an array of any size, even after closing.
   *
   * @return how many there are
   */
  public long longLength() {
    return buffer.getLength() / element.size;
  }

  /**
   * Makes a view that shares this array's memory. Closing a view affects that object alone, even if
   * it covers everything, and closing whatever allocated the memory closes all its views.
   *
   * @param fromIndex the first element
   * @param toIndex the element after the last
   * @return the view
   */
  public CudaArray<T> slice(long fromIndex, long toIndex) {
    Region.checkRange(fromIndex, toIndex, longLength());
    return new CudaArray<>(
        type, element, view(buffer, fromIndex * element.size, toIndex * element.size));
  }

  /**
   * Gives the same memory as bytes, for fills, asynchronous copies and copies on the device.
   *
   * @return this array's own buffer; closing either one closes both
   */
  public CudaBuffer asBuffer() {
    return buffer;
  }

  /**
   * Downloads all the elements.
   *
   * @return a new array
   * @throws CudaException if the device reports an error
   * @throws ArithmeticException if an {@code int} cannot hold the length
   */
  public T toArray() throws CudaException {
    T array = newArray(length());
    copyTo(array);
    return array;
  }

  /**
   * Copies an array to the device.
   *
   * @param array the source
   * @throws CudaException if the device reports an error
   */
  public void copyFrom(T array) throws CudaException {
    copyFrom(array, 0, Array.getLength(array));
  }

  /**
   * Copies part of an array to the device.
   *
   * @param array the source
   * @param fromIndex its first element
   * @param toIndex the element after its last
   * @throws CudaException if the device reports an error
   */
  public void copyFrom(T array, int fromIndex, int toIndex) throws CudaException {
    copy(buffer, Region.UP, array, fromIndex, toIndex);
  }

  /**
   * Fills an array from the device.
   *
   * @param array the target
   * @throws CudaException if the device reports an error
   */
  public void copyTo(T array) throws CudaException {
    copyTo(array, 0, Array.getLength(array));
  }

  /**
   * Fills part of an array from the device.
   *
   * @param array the target
   * @param fromIndex its first element
   * @param toIndex the element after its last
   * @throws CudaException if the device reports an error
   */
  public void copyTo(T array, int fromIndex, int toIndex) throws CudaException {
    copy(buffer, Region.DOWN, array, fromIndex, toIndex);
  }

  private void copy(CudaBuffer memory, boolean up, T array, int from, int to) throws CudaException {
    // Through a raw type, an array of another element size could get this far.
    memory.region.copy(up, type.cast(array), element, Array.getLength(array), from, to);
  }

  private T newArray(int length) {
    return type.cast(Array.newInstance(type.getComponentType(), length));
  }

  /**
   * Closes this array, as {@link CudaBuffer#close} does. Unless it is a view, this frees the
   * memory.
   *
   * @throws CudaException if the device reports an error; the array is closed all the same
   */
  @Override
  public void close() throws CudaException {
    buffer.close();
  }
}
