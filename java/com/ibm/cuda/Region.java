package com.ibm.cuda;

import java.nio.Buffer;
import java.nio.ReadOnlyBufferException;

/** The bytes behind a {@link CudaBuffer}, and the few operations that all its overloads become. */
final class Region {
  static final boolean UP = true;
  static final boolean DOWN = false;

  /** The allocation's id, which Rust refuses once the owner is closed. */
  final long id;

  final long offset;
  final long length;

  /** For views, which Rust does not know of. */
  private volatile boolean closed;

  Region(long id, long offset, long length) {
    this.id = id;
    this.offset = offset;
    this.length = length;
  }

  static void checkRange(long from, long to, long length) {
    if (from > to) {
      throw new IllegalArgumentException("fromIndex(" + from + ") > toIndex(" + to + ")");
    }
    if (from < 0 || to > length) {
      throw new IndexOutOfBoundsException(Long.toString(from < 0 ? from : to));
    }
  }

  void closeView() throws CudaException {
    Native.requireOrdinaryCaller();
    closed = true;
  }

  /** Enough before a native call, which checks the owner. */
  void requireViewOpen() {
    if (closed) {
      throw new IllegalStateException("the buffer is closed; close a view only after its last use");
    }
  }

  void requireOpen() {
    requireViewOpen();
    Native.bufferLength(id);
  }

  /** Checks that {@code count} elements fit, and returns their size in bytes. */
  private long admit(long count, int size) {
    if (count < 0 || count > length / size) {
      throw new IndexOutOfBoundsException(Long.toString(count));
    }
    requireViewOpen();
    return count * size;
  }

  void fill(int value, int size, long count, CudaStream stream) throws CudaException {
    Native.bufferFill(id, offset, admit(count, size), value, size, CudaStream.idOf(stream));
    RecordedViews.note(this);
  }

  void copyFrom(Region source, long from, long to, CudaStream stream) throws CudaException {
    checkRange(from, to, source.length);
    long bytes = admit(to - from, 1);
    source.requireViewOpen();
    Native.bufferCopy(id, offset, bytes, source.id, source.offset + from, CudaStream.idOf(stream));
    RecordedViews.note(this);
    RecordedViews.note(source);
  }

  void copy(boolean up, Object array, Element element, int arrayLength, int from, int to)
      throws CudaException {
    checkRange(from, to, arrayLength);
    copyArray(up, array, element, from, admit(to - from, element.size));
  }

  @SuppressWarnings("EnumOrdinal") // Rust has a table in this order.
  private void copyArray(boolean up, Object array, Element element, int first, long bytes)
      throws CudaException {
    Native.bufferCopyArray(id, offset, bytes, up, array, element.ordinal(), first);
  }

  void copy(boolean up, Buffer buffer) throws CudaException {
    // A private window keeps another thread from moving the range while Rust uses it.
    Buffer window = buffer.duplicate();
    Element element = Element.of(window);
    long bytes = admit(up, window, element);
    if (window.hasArray()) {
      copyArray(up, window.array(), element, window.arrayOffset() + window.position(), bytes);
    } else if (window.isDirect()) {
      element.requireAccessible(window);
      int swap = element.isSwapped(window) ? element.size : 1;
      Native.bufferCopyDirect(id, offset, bytes, up, window, start(window, element), swap);
    } else {
      Native.bufferCopyHeap(id, offset, bytes, up, window.slice());
    }
    buffer.position(window.limit());
  }

  void copyAsync(boolean up, Buffer buffer, CudaStream stream) throws CudaException {
    Buffer window = buffer.duplicate();
    Element element = Element.of(window);
    long bytes = admit(up, window, element);
    if (window.isDirect() && element.isSwapped(window)) {
      throw new IllegalArgumentException(
          "an asynchronous copy cannot swap bytes, and this buffer is big-endian; take the view of"
              + " a little-endian buffer, or use "
              + (up ? "copyFrom" : "copyTo"));
    }
    long from = window.isDirect() ? start(window, element) : 0;
    Native.bufferCopyPinned(id, offset, bytes, up, window, from, CudaStream.idOf(stream));
    RecordedViews.note(this);
    buffer.position(window.limit());
  }

  private long admit(boolean up, Buffer buffer, Element element) {
    long bytes = admit(buffer.remaining(), element.size);
    // As in OpenJ9, a typed heap buffer objects only when there is an element to store.
    if (!up && buffer.isReadOnly() && (bytes > 0 || element == Element.BYTE || buffer.isDirect())) {
      requireOpen();
      throw new ReadOnlyBufferException();
    }
    return bytes;
  }

  private static long start(Buffer buffer, Element element) {
    return (long) buffer.position() * element.size;
  }
}
