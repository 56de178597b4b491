package com.ibm.cuda.contract;

import static org.junit.jupiter.api.Assertions.assertEquals;

import com.ibm.cuda.Cuda;
import com.ibm.cuda.CudaBuffer;
import com.ibm.cuda.CudaException;
import java.io.IOException;
import java.nio.Buffer;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;

/** The kinds of host memory that a copy can read and write. */
enum HostMemory {
  ARRAY,
  HEAP,
  HEAP_SLICE,
  HEAP_VIEW_LITTLE_ENDIAN,
  HEAP_VIEW_BIG_ENDIAN,
  DIRECT_LITTLE_ENDIAN,
  DIRECT_BIG_ENDIAN,
  PINNED_LITTLE_ENDIAN,
  PINNED_BIG_ENDIAN,
  MAPPED_LITTLE_ENDIAN,
  MAPPED_BIG_ENDIAN;

  /** Views begin this many bytes into their memory, so that no element is aligned. */
  private static final int SKEW = 3;

  /** Returns a buffer of this kind; an array comes wrapped. */
  Buffer create(Element element, int count) throws CudaException, IOException {
    switch (this) {
      case ARRAY:
      case HEAP:
        return element.wrap(element.newArray(count));
      case HEAP_SLICE:
        return element.wrap(element.newArray(SKEW + count)).position(SKEW).slice();
      default:
        ByteOrder order =
            name().endsWith("BIG_ENDIAN") ? ByteOrder.BIG_ENDIAN : ByteOrder.LITTLE_ENDIAN;
        return element.view(
            memory(SKEW + count * element.size).position(SKEW).slice().order(order));
    }
  }

  /** Calls copyFrom or copyTo for the elements between a buffer's position and its limit. */
  void copy(String method, Element element, CudaBuffer device, Buffer host) throws CudaException {
    if (this == ARRAY) {
      element.copyRange(method, device, host.array(), host.position(), host.limit());
    } else {
      element.copyBuffer(method, device, host);
      assertEquals(host.limit(), host.position(), "position after " + method);
    }
  }

  private ByteBuffer memory(int bytes) throws CudaException, IOException {
    switch (this) {
      case DIRECT_LITTLE_ENDIAN:
      case DIRECT_BIG_ENDIAN:
        return ByteBuffer.allocateDirect(bytes);
      case PINNED_LITTLE_ENDIAN:
      case PINNED_BIG_ENDIAN:
        return Cuda.allocatePinnedHostBuffer(bytes);
      case MAPPED_LITTLE_ENDIAN:
      case MAPPED_BIG_ENDIAN:
        return mapTemporaryFile(new byte[0], FileChannel.MapMode.READ_WRITE, bytes);
      default:
        return ByteBuffer.allocate(bytes);
    }
  }

  static ByteBuffer mapTemporaryFile(byte[] content, FileChannel.MapMode mode, int bytes)
      throws IOException {
    Path file = Files.write(Files.createTempFile("ferrocuda-mapped", ".bin"), content);
    try (FileChannel channel =
        FileChannel.open(file, StandardOpenOption.READ, StandardOpenOption.WRITE)) {
      return channel.map(mode, 0, bytes);
    } finally {
      Files.delete(file);
    }
  }
}
