package com.ibm.cuda.extensions;

import static org.junit.jupiter.api.Assertions.assertEquals;

import com.ibm.cuda.CudaError;
import com.ibm.cuda.CudaEvent;
import com.ibm.cuda.support.Hold;
import com.ibm.cuda.support.Jvm;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.locks.LockSupport;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** A future completes even if the heap is full at the moment when its work ends. */
@SuppressWarnings("try")
class FullHeapTest extends QueueingTest {
  private Object[] ballast;

  @ParameterizedTest
  @CsvSource({"stream, first", "stream, later", "event, first", "event, later"})
  void whenDoneCompletesOnceThereIsRoomAgain(String source, String future) throws Exception {
    Jvm.method(FullHeapTest.class, "finishOnAFullHeap", source, future)
        .options("-Xmx16m", "-XX:+UseSerialGC")
        .succeeds();
  }

  void finishOnAFullHeap(String source, String future) throws Exception {
    stream = stream();
    CudaEvent event = event();
    Callable<CompletableFuture<Void>> whenDone =
        () -> {
          event.record(stream);
          return source.equals("event") ? event.whenDone() : stream.whenDone();
        };
    if (future.equals("later")) {
      await(whenDone.call());
    }
    // Code that runs for the first time may need the heap to be linked.
    pause(1);
    CountDownLatch attached = new CountDownLatch(1);
    stream.addCallback(attached::countDown);
    attached.await();
    Hold.on(stream).release();

    List<CompletableFuture<Void>> futures;
    try (Hold hold = Hold.on(stream)) {
      futures = List.of(whenDone.call(), whenDone.call());
      pause(50);
      fillTheHeap();
      hold.release();
      pause(300);
      ballast = null;
    }
    for (CompletableFuture<Void> pending : futures) {
      await(pending);
    }
    await(whenDone.call());
    // The stream is busy until the callback that completed the future has returned.
    stream.synchronize();
    assertEquals(CudaError.Success, stream.query());
  }

  private void fillTheHeap() {
    for (int size = 1 << 16; size > 0; ) {
      try {
        Object[] link = new Object[size];
        link[0] = ballast;
        ballast = link;
      } catch (OutOfMemoryError full) {
        size /= 4;
      }
    }
  }

  /** Sleeps without allocating. */
  private static void pause(long milliseconds) {
    long end = System.nanoTime() + milliseconds * 1_000_000;
    while (System.nanoTime() - end < 0) {
      LockSupport.parkNanos(1_000_000);
    }
  }
}
