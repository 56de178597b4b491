package com.ibm.cuda.support;

import static org.junit.jupiter.api.Assertions.assertFalse;

import com.ibm.cuda.CudaDevice;
import com.ibm.cuda.CudaException;
import com.ibm.cuda.CudaStream;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;

/**
 * Holds back a stream with a callback that blocks until it is released. Use it as the innermost
 * resource of a {@code try}, so that a failed assertion releases it before anything is closed.
 *
 * <p>A real driver runs all callbacks of a device on one thread, so no other callback runs during a
 * hold. Loading a module, the first lookup or launch of a kernel, freeing memory and about a
 * thousand queued operations may all wait for the hold. It gives way by itself after a time, and
 * {@link #close} then fails the test.
 */
public final class Hold implements AutoCloseable {
  private static final long LIMIT_SECONDS = 10;

  private final CountDownLatch released = new CountDownLatch(1);
  private volatile boolean expired;

  private Hold() {}

  /** Holds back the work that is queued on a stream from now on. */
  public static Hold on(CudaStream stream) throws CudaException {
    Hold hold = new Hold();
    stream.addCallback(hold::block);
    return hold;
  }

  /** Holds back the work that is queued on a device's default stream from now on. */
  public static Hold on(CudaDevice device) throws CudaException {
    Hold hold = new Hold();
    device.addCallback(hold::block);
    return hold;
  }

  private void block() {
    try {
      expired = !released.await(LIMIT_SECONDS, TimeUnit.SECONDS);
    } catch (InterruptedException e) {
      expired = true;
      Thread.currentThread().interrupt();
    }
  }

  /** Lets the stream go on. */
  public void release() {
    released.countDown();
  }

  @Override
  public void close() {
    release();
    assertFalse(expired, "something waited for a held stream for " + LIMIT_SECONDS + " s");
  }
}
