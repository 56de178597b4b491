package com.ibm.cuda.extensions;

import static com.ibm.cuda.support.CudaAssertions.assertEventually;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import com.ibm.cuda.CudaArray;
import com.ibm.cuda.CudaBuffer;
import com.ibm.cuda.CudaError;
import com.ibm.cuda.CudaEvent;
import com.ibm.cuda.CudaException;
import com.ibm.cuda.CudaStream;
import com.ibm.cuda.support.Hold;
import com.ibm.cuda.support.Spin;
import com.ibm.cuda.support.Threads;
import java.lang.management.ManagementFactory;
import java.lang.management.ThreadMXBean;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledForJreRange;
import org.junit.jupiter.api.condition.JRE;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** A thread that waits for the device neither spins nor holds a carrier. */
@SuppressWarnings("try")
class WaitingTest extends SequenceTest {
  enum Wait {
    STREAM,
    EVENT,
    DEVICE,
    CLOSE,
    COPY,
    LARGE_COPY,
    STREAM_COPY
  }

  private CudaEvent event;
  private CudaBuffer large;
  private CudaArray<int[]> owned;

  private void prepareWaits() throws CudaException {
    event = event();
    large = buffer(1 << 17);
    owned = own(stream.upload(new int[] {7}));
    device.synchronize();
  }

  /** Returns a call that waits for the work on {@code stream}. */
  private Threads.Task call(Wait wait) throws CudaException {
    switch (wait) {
      case STREAM:
        return stream::synchronize;
      case EVENT:
        return event::synchronize;
      case DEVICE:
        return device::synchronize;
      case CLOSE:
        return buffer(4)::close;
      case COPY:
        return words::verify;
      case LARGE_COPY:
        return () -> bytesOf(large);
      default:
        return () -> assertArrayEquals(new int[] {7}, owned.toArray());
    }
  }

  @ParameterizedTest
  @EnumSource(Wait.class)
  void aPlatformThreadStopsSpinning(Wait wait) throws Exception {
    prepareWaits();
    Spin spin = new Spin();
    Threads.Task call = call(wait);
    ThreadMXBean threads = ManagementFactory.getThreadMXBean();
    Duration busy = Duration.ofMillis(400);
    long start = System.nanoTime();
    spin.launch(stream, busy);
    event.record(stream);
    long before = threads.getCurrentThreadCpuTime();
    call.run();
    long used = threads.getCurrentThreadCpuTime() - before;
    assertTrue(System.nanoTime() - start > busy.toNanos() * 0.9, "it did not wait");
    assertTrue(used < busy.toNanos() / 4, used + " ns on a core");
  }

  @Test
  void aWaitEndsThoughWorkKeepsComing() throws Exception {
    Spin spin = new Spin();
    spin.launch(stream, Duration.ofMillis(30));
    Future<?> waiter = Threads.start(stream::synchronize);
    int launches = 0;
    for (; !waiter.isDone(); launches++) {
      spin.launch(stream, Duration.ofMillis(12));
      Thread.sleep(10);
      assertTrue(launches < 200, "the wait covers later work");
    }
    Threads.join(waiter);
  }

  @Test
  @Tag("overlap")
  void aLongWaitForAStreamLeavesOutTheDefaultStreamsLaterWork() throws Exception {
    new Spin().launch(stream, Duration.ofMillis(30));
    try (Hold hold = Hold.on(device)) {
      stream.synchronize();
      assertEquals(CudaError.Success, stream.query());
    }
  }

  @ParameterizedTest
  @EnumSource(Wait.class)
  @EnabledForJreRange(min = JRE.JAVA_21)
  void virtualThreadsPark(Wait wait) throws Exception {
    prepareWaits();
    List<Threads.Task> calls = new ArrayList<>();
    for (int i = 0; i < 300; i++) {
      calls.add(call(wait));
    }
    CountDownLatch waiting = new CountDownLatch(calls.size());
    List<Future<?>> waiters = new ArrayList<>();
    try (Hold hold = hold(stream)) {
      event.record(stream);
      for (Threads.Task call : calls) {
        waiters.add(
            startVirtual(
                () -> {
                  waiting.countDown();
                  call.run();
                }));
      }
      // There are only a few carriers, so this count ends only if waiting frees them.
      assertTrue(waiting.await(8, TimeUnit.SECONDS), () -> waiting.getCount() + " never ran");
      Threads.join(startVirtual(() -> Thread.sleep(20)));
      assertTrue(waiters.stream().noneMatch(Future::isDone));
    }
    waiters.forEach(Threads::join);
  }

  @Test
  @Tag("overlap")
  @EnabledForJreRange(min = JRE.JAVA_21)
  void aParkedThreadWakesForItsOwnStreamAndKeepsItsInterrupt() throws Exception {
    Spin spin = new Spin();
    CudaStream other = nonBlockingStream();
    Future<?> held;
    try (Hold hold = hold(stream)) {
      held = startVirtual(stream::synchronize);
      Threads.join(
          startVirtual(
              () -> {
                spin.launch(other, Duration.ofMillis(30));
                Thread.currentThread().interrupt();
                other.synchronize();
                assertTrue(Thread.interrupted());
                assertEquals(CudaError.Success, other.query());
              }));
      assertFalse(held.isDone());
    }
    assertEventually("the other thread wakes", held::isDone);
    Threads.join(held);
  }

  @Test
  @EnabledForJreRange(min = JRE.JAVA_21)
  void aVirtualThreadGetsTheSameExceptions() throws Exception {
    Spin spin = new Spin();
    CudaBuffer target = buffer(4);
    CudaBuffer view = target.atOffset(1);
    view.close();
    Threads.join(
        startVirtual(
            () -> {
              spin.launch(null, Duration.ofMillis(20));
              assertThrows(IllegalStateException.class, () -> view.copyTo(new byte[1]));
              assertThrows(IllegalStateException.class, () -> stream.record(stream::synchronize));
            }));
  }

  private static Future<?> startVirtual(Threads.Task task) throws ReflectiveOperationException {
    ExecutorService threads =
        (ExecutorService) Executors.class.getMethod("newVirtualThreadPerTaskExecutor").invoke(null);
    try {
      return threads.submit(
          () -> {
            task.run();
            return null;
          });
    } finally {
      threads.shutdown();
    }
  }
}
