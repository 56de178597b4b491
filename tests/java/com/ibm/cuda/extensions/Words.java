package com.ibm.cuda.extensions;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;

import com.ibm.cuda.CudaBuffer;
import com.ibm.cuda.CudaDevice;
import com.ibm.cuda.CudaException;
import com.ibm.cuda.CudaStream;
import java.nio.IntBuffer;
import java.util.Arrays;
import java.util.Random;
import java.util.stream.IntStream;

/** Ints on the device, together with what they must be once all queued work has run. */
public final class Words implements AutoCloseable {
  public final CudaBuffer buffer;
  public final int[] expected;

  /** Allocates zeros. */
  public Words(CudaDevice device, int count) throws CudaException {
    expected = new int[count];
    buffer = new CudaBuffer(device, (long) count * Integer.BYTES);
    try {
      buffer.copyFrom(expected);
    } catch (CudaException e) {
      buffer.close();
      throw e;
    }
  }

  /** Uploads new random contents. */
  public void upload(Random random) throws CudaException {
    Arrays.setAll(expected, i -> random.nextInt());
    buffer.copyFrom(expected);
  }

  /** Queues a fill on a stream. */
  public void fillAsync(int value, CudaStream stream) throws CudaException {
    buffer.fillIntAsync(value, expected.length, stream);
    Arrays.fill(expected, value);
  }

  /** Queues a copy of as many other words on a stream. */
  public void copyAsync(Words source, CudaStream stream) throws CudaException {
    buffer.copyFromAsync(source.buffer, 0, buffer.getLength(), stream);
    expect(source.expected);
  }

  /** Notes what the words have been overwritten with. */
  public void expect(int[] contents) {
    System.arraycopy(contents, 0, expected, 0, expected.length);
  }

  /** Downloads on the default stream, and compares. */
  public void verify() throws CudaException {
    int[] actual = new int[expected.length];
    buffer.copyTo(actual);
    assertArrayEquals(expected, actual);
  }

  /** Compares with a copy of the words in host memory, from its start. */
  public void verify(IntBuffer copy) {
    assertArrayEquals(expected, IntStream.range(0, expected.length).map(copy::get).toArray());
  }

  @Override
  public void close() throws CudaException {
    buffer.close();
  }
}
