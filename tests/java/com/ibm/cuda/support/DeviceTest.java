package com.ibm.cuda.support;

import static org.junit.jupiter.api.Assertions.assertAll;

import com.ibm.cuda.CudaBuffer;
import com.ibm.cuda.CudaDevice;
import com.ibm.cuda.CudaEvent;
import com.ibm.cuda.CudaException;
import com.ibm.cuda.CudaStream;
import java.util.Deque;
import java.util.SplittableRandom;
import java.util.concurrent.ConcurrentLinkedDeque;
import org.junit.jupiter.api.AfterEach;

/** A base for tests that use device 0 and want what they create closed afterwards. */
public abstract class DeviceTest {
  protected final CudaDevice device = Backend.device();

  private final Deque<AutoCloseable> owned = new ConcurrentLinkedDeque<>();

  /** Has a resource closed after the test, the latest first. */
  protected final <T extends AutoCloseable> T own(T resource) {
    owned.push(resource);
    return resource;
  }

  /** Allocates a buffer that is closed after the test. */
  protected final CudaBuffer buffer(long bytes) throws CudaException {
    return own(new CudaBuffer(device, bytes));
  }

  /** Allocates a buffer that holds the given bytes and is closed after the test. */
  protected final CudaBuffer bufferOf(byte[] content) throws CudaException {
    CudaBuffer buffer = buffer(content.length);
    buffer.copyFrom(content);
    return buffer;
  }

  /** Creates a stream that is ordered against the default stream and closed after the test. */
  protected final CudaStream stream() throws CudaException {
    return own(new CudaStream(device));
  }

  /** Creates a stream that ignores the default stream and is closed after the test. */
  protected final CudaStream nonBlockingStream() throws CudaException {
    return own(new CudaStream(device, CudaStream.FLAG_NON_BLOCKING, 0));
  }

  /** Creates an event that is closed after the test. */
  protected final CudaEvent event() throws CudaException {
    return own(new CudaEvent(device));
  }

  /** Downloads a whole buffer. */
  protected static byte[] bytesOf(CudaBuffer buffer) throws CudaException {
    byte[] content = new byte[Math.toIntExact(buffer.getLength())];
    buffer.copyTo(content);
    return content;
  }

  /** Downloads a whole buffer as ints. */
  protected static int[] intsOf(CudaBuffer buffer) throws CudaException {
    int[] content = new int[Math.toIntExact(buffer.getLength() / Integer.BYTES)];
    buffer.copyTo(content);
    return content;
  }

  /** Returns bytes that depend on the seed alone. */
  protected static byte[] randomBytes(int count, long seed) {
    byte[] bytes = new byte[count];
    new SplittableRandom(seed).nextBytes(bytes);
    return bytes;
  }

  @AfterEach
  protected final void closeOwned() {
    assertAll(owned.stream().map(resource -> resource::close));
  }
}
