package dev.ferrocuda.foreign;

import com.ibm.cuda.CudaBuffer;
import com.ibm.cuda.CudaException;
import com.ibm.cuda.CudaStream;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.util.Objects;

/**
 * Copies between segments and device memory, and pins segments.
 *
 * <p>A copy moves the whole segment, byte for byte, and begins at the buffer's first byte; take
 * slices to work elsewhere. If the segment does not fit, it gives {@link IndexOutOfBoundsException}
 * and copies nothing. Copies are ordered as those of {@link CudaBuffer} are.
 *
 * <p>While a call here is using a segment, closing its arena gives {@link IllegalStateException}.
 * So does a call with a segment whose arena has been closed. A virtual thread that waits in a copy
 * of a shared or automatic arena's segment keeps its carrier.
 */
public final class CudaSegments {
  /** A size that a {@link ByteBuffer} can have. */
  private static final long PIECE = 1L << 30;

  /** The size of the array that a heap segment passes through, if it has no {@link ByteBuffer}. */
  private static final int HEAP_PIECE = 4 << 20;

  private interface PieceCopy {
    void run(CudaBuffer device, ByteBuffer host) throws CudaException;
  }

  private CudaSegments() {}

  /**
   * Copies a segment to the device. It may be changed or freed once this has returned.
   *
   * @param source a segment of any kind
   * @param target where its bytes go
   * @throws CudaException if the device reports an error
   */
  public static void copy(MemorySegment source, CudaBuffer target) throws CudaException {
    inPieces(source, target, true, CudaBuffer::copyFrom);
  }

  /**
   * Fills a segment from the device.
   *
   * @param source where the bytes come from
   * @param target a writable segment of any kind
   * @throws CudaException if the device reports an error
   */
  public static void copy(CudaBuffer source, MemorySegment target) throws CudaException {
    requireWritable(target);
    inPieces(target, source, false, CudaBuffer::copyTo);
  }

  /**
   * Queues a copy from a pinned segment. Do not change it until the stream has run the copy.
   *
   * @param source all or part of a segment from {@link #allocatePinned}, or of one given to {@link
   *     #pin}
   * @param target where its bytes go
   * @param stream as for {@link CudaBuffer#copyFromAsync(java.nio.Buffer, CudaStream)}
   * @throws CudaException if the device reports an error
   */
  public static void copyAsync(MemorySegment source, CudaBuffer target, CudaStream stream)
      throws CudaException {
    inPieces(source, target, true, (device, host) -> device.copyFromAsync(host, stream));
  }

  /**
   * Queues a copy to a pinned segment. Do not read it until the stream has run the copy.
   *
   * @param source where the bytes come from
   * @param target all or part of a segment from {@link #allocatePinned}, or of one given to {@link
   *     #pin}
   * @param stream as for {@link CudaBuffer#copyToAsync(java.nio.Buffer, CudaStream)}
   * @throws CudaException if the device reports an error
   */
  public static void copyAsync(CudaBuffer source, MemorySegment target, CudaStream stream)
      throws CudaException {
    requireWritable(target);
    inPieces(target, source, false, (device, host) -> device.copyToAsync(host, stream));
  }

  /**
   * Allocates page-locked memory, which a device can copy directly and asynchronously. Closing the
   * arena waits for nothing, and frees the memory once no queued copy or graph uses it.
   *
   * @param byteSize the size, which may be 0
   * @param arena decides how long the segment lives, and which threads can use it
   * @return a segment that begins at a page, with arbitrary contents
   * @throws CudaException if there is no usable device or not enough memory
   */
  @SuppressWarnings("restricted")
  public static MemorySegment allocatePinned(long byteSize, Arena arena) throws CudaException {
    Objects.requireNonNull(arena, "arena");
    if (byteSize < 0) {
      throw new IllegalArgumentException("the size is negative: " + byteSize);
    }
    long address = PinnedMemory.allocate(byteSize);
    try {
      return MemorySegment.ofAddress(address)
          .reinterpret(byteSize, arena, unused -> PinnedMemory.free(address));
    } catch (RuntimeException | Error e) {
      PinnedMemory.free(address);
      throw e;
    }
  }

  /**
   * Pins memory that the program already has, such as an Arrow buffer's, for asynchronous copies.
   * Until the result is closed, closing the segment's arena gives {@link IllegalStateException}.
   * Memory that no arena owns must be kept allocated by the caller for as long.
   *
   * <p>Unpinning holds up every thread that uses the device until its running kernels have ended.
   * So pin once for many copies, and otherwise use {@link #allocatePinned}.
   *
   * @param segment writable native memory, which is not pinned and not of a confined arena
   * @return what unpins the memory
   * @throws CudaException if there is no usable device, or the driver cannot pin this memory
   */
  public static Pinning pin(MemorySegment segment) throws CudaException {
    if (!segment.isNative()) {
      throw new IllegalArgumentException("a heap segment cannot be pinned, because it can move");
    }
    requireWritable(segment);
    return new Pinning(segment);
  }

  private static void requireWritable(MemorySegment segment) {
    if (segment.isReadOnly()) {
      throw new IllegalArgumentException("the segment is read-only");
    }
  }

  private static void inPieces(MemorySegment host, CudaBuffer device, boolean up, PieceCopy copy)
      throws CudaException {
    long size = host.byteSize();
    if (size > device.getLength()) {
      throw new IndexOutOfBoundsException(
          "the segment has " + size + " bytes, and the buffer only " + device.getLength());
    }
    if (host.isNative()) {
      Arenas.keepOpen(host, () -> directly(host, device, copy));
    } else if (host.heapBase().orElse(null) instanceof byte[]) {
      directly(host, device, copy);
    } else {
      throughArray(host, device, up, copy);
    }
  }

  private static void directly(MemorySegment host, CudaBuffer device, PieceCopy copy)
      throws CudaException {
    long done = 0;
    do {
      long size = Math.min(PIECE, host.byteSize() - done);
      copy.run(device.atOffset(done), host.asSlice(done, size).asByteBuffer());
      done += size;
    } while (done < host.byteSize());
  }

  private static void throughArray(
      MemorySegment host, CudaBuffer device, boolean up, PieceCopy copy) throws CudaException {
    byte[] array = new byte[(int) Math.min(HEAP_PIECE, host.byteSize())];
    long done = 0;
    do {
      int size = (int) Math.min(array.length, host.byteSize() - done);
      if (up) {
        MemorySegment.copy(host, done, MemorySegment.ofArray(array), 0, size);
      }
      copy.run(device.atOffset(done), ByteBuffer.wrap(array, 0, size));
      if (!up) {
        MemorySegment.copy(MemorySegment.ofArray(array), 0, host, done, size);
      }
      done += size;
    } while (done < host.byteSize());
  }
}
