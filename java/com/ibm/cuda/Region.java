package com.ibm.cuda;

import java.nio.Buffer;
import java.nio.ReadOnlyBufferException;
import java.util.concurrent.atomic.AtomicLong;

/** The bytes behind a {@link CudaBuffer}, and the few operations that all its overloads become. */
final class Region {
  static final boolean UP = true;
  static final boolean DOWN = false;

  private static final AtomicLong views = new AtomicLong();

  /** The allocation's id, which Rust refuses once the owner is closed. */
  final long id;

  /** What Rust knows a view by, once it has been closed or recorded; 0 for the owner. */
  final long view;

  final long offset;
  final long length;

  /** Where its copies and fills go when they name no stream; null leaves that to Rust. */
  private final CudaStream stream;

  /** The whole of an allocation, as its owner has it. */
  Region(long id, long length) {
    this(id, 0, 0, length, null);
  }

  private Region(long id, long view, long offset, long length, CudaStream stream) {
    this.stream = stream;
    this.id = id;
    this.view = view;
    this.offset = offset;
    this.length = length;
  }

  /** A new view of part of this one. */
  Region slice(long from, long count) {
    return new Region(id, views.incrementAndGet(), offset + from, count, stream);
  }

  /** A new view of all of this one. */
  Region on(CudaStream chosen) {
    return new Region(id, views.incrementAndGet(), offset, length, chosen);
  }

  private long idOf(CudaStream named) {
    return CudaStream.idOf(named == null ? stream : named);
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
    long owner = id;
    long number = view;
    Native.bufferCloseView(owner, number, stream != null);
    Cleanup.suggest(this, () -> Native.bufferForgetView(owner, number));
  }

  void requireOpen() {
    Native.bufferLength(id, view);
  }

  /** Checks that {@code count} elements fit, and returns their size in bytes. */
  private long admit(long count, int size) {
    if (count < 0 || count > length / size) {
      throw new IndexOutOfBoundsException(Long.toString(count));
    }
    return count * size;
  }

  void fill(int value, int size, long count, CudaStream named) throws CudaException {
    Native.bufferFill(id, view, offset, admit(count, size), value, size, idOf(named));
  }

  void copyFrom(Region source, long from, long to, CudaStream named) throws CudaException {
    checkRange(from, to, source.length);
    long bytes = admit(to - from, 1);
    Native.bufferCopy(
        id, view, offset, bytes, source.id, source.view, source.offset + from, idOf(named));
  }

  void copy(boolean up, Object array, Element element, int arrayLength, int from, int to)
      throws CudaException {
    checkRange(from, to, arrayLength);
    long bytes = admit(to - from, element.size);
    await(() -> Native.bufferCopyArray(id, view, offset, bytes, up, array, from, idOf(null)));
  }

  private void await(VirtualThreads.Call copy) throws CudaException {
    VirtualThreads.await(VirtualThreads.COPY, id, idOf(null), copy);
  }

  void copy(boolean up, Buffer buffer) throws CudaException {
    // A private window keeps another thread from moving the range while Rust uses it.
    Buffer window = buffer.duplicate();
    Element element = Element.of(window);
    long bytes = admit(up, window, element);
    if (window.hasArray()) {
      int first = window.arrayOffset() + window.position();
      await(
          () ->
              Native.bufferCopyArray(
                  id, view, offset, bytes, up, window.array(), first, idOf(null)));
    } else if (window.isDirect()) {
      Native.checkMapping(window, start(window, element), bytes);
      element.requireAccessible(window);
      int swap = element.isSwapped(window) ? element.size : 1;
      long from = start(window, element);
      await(
          () ->
              Native.bufferCopyDirect(id, view, offset, bytes, up, window, from, swap, idOf(null)));
    } else {
      await(() -> Native.bufferCopyHeap(id, view, offset, bytes, up, window.slice(), idOf(null)));
    }
    buffer.position(window.limit());
  }

  void copyAsync(boolean up, Buffer buffer, CudaStream named) throws CudaException {
    Buffer window = buffer.duplicate();
    Element element = Element.of(window);
    long bytes = admit(up, window, element);
    if (window.isDirect() && element.isSwapped(window)) {
      throw new IllegalArgumentException(
          "an asynchronous copy cannot swap bytes, and this buffer is big-endian; take the view of"
              + " a little-endian buffer, or use "
              + (up ? "copyFrom" : "copyTo"));
    }
    long from = 0;
    if (window.isDirect()) {
      Native.checkMapping(window, start(window, element), bytes);
      element.requireAccessible(window);
      from = start(window, element);
    }
    Native.bufferCopyPinned(id, view, offset, bytes, up, window, from, idOf(named));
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
