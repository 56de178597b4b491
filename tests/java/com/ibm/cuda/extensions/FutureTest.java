package com.ibm.cuda.extensions;

import static com.ibm.cuda.support.CudaAssertions.assertClosed;
import static org.junit.jupiter.api.Assertions.assertDoesNotThrow;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertTrue;

import com.ibm.cuda.CudaError;
import com.ibm.cuda.CudaEvent;
import com.ibm.cuda.CudaException;
import com.ibm.cuda.CudaStream;
import com.ibm.cuda.support.Hold;
import com.ibm.cuda.support.NeedsGpu;
import com.ibm.cuda.support.Spin;
import com.ibm.cuda.support.Threads;
import java.nio.IntBuffer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledForJreRange;
import org.junit.jupiter.api.condition.JRE;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** {@code whenDone()} on streams and events. */
@SuppressWarnings("try")
@Tag("overlap")
class FutureTest extends ExtensionTest {
  private static final int WAITERS = 10_000;

  private CudaStream stream;
  private CudaEvent event;

  @BeforeEach
  void prepare() throws CudaException {
    stream = nonBlockingStream();
    event = event();
  }

  @Test
  void completesWhenThereIsNothingToWaitFor() throws CudaException {
    assertNull(Threads.join(stream.whenDone()));
    assertNull(Threads.join(event.whenDone()));
    event.record(stream);
    event.synchronize();
    assertNull(Threads.join(event.whenDone()));
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void completesAfterTheWorkAndNotBefore(boolean ofEvent) throws Exception {
    Sequence sequence = sequence();
    Words words = words();
    IntBuffer host = pinnedWords();
    CompletableFuture<Void> checked;
    try (Hold hold = hold(stream)) {
      sequence.fold(stream, words, 5);
      words.buffer.copyToAsync(host, stream);
      checked = whenDone(ofEvent).thenRun(() -> words.verify(host));
      Thread.sleep(30);
      assertFalse(checked.isDone());
    }
    Threads.join(checked);
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void doesNotWaitForLaterWork(boolean ofEvent) throws Exception {
    Spin spin = new Spin();
    CompletableFuture<Void> done;
    try (Hold hold = hold(stream)) {
      done = whenDone(ofEvent);
      spin.launch(stream, Duration.ofMillis(400));
      event.record(stream);
    }
    Threads.join(done);
    assertEquals(CudaError.NotReady, event.query());
    stream.synchronize();
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void outlivesItsStreamAndEvent(boolean ofEvent) throws Exception {
    CompletableFuture<Void> done;
    try (Hold hold = hold(stream)) {
      done = whenDone(ofEvent);
      event.close();
      stream.close();
      assertFalse(done.isDone());
    }
    assertNull(Threads.join(done));
    assertClosed(stream::whenDone, event::whenDone);
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void dependantsMayCallCudaAndWaitForOtherFutures(boolean ofEvent) throws Exception {
    Sequence sequence = sequence();
    Threads.Task dependant =
        () -> {
          try (Words words = new Words(device, WORDS)) {
            sequence.fold(stream, words, 3);
            whenDone(ofEvent).get(5, TimeUnit.SECONDS);
            stream.synchronize();
            words.verify();
          }
        };
    CompletableFuture<Void> done;
    try (Hold hold = hold(stream)) {
      done = whenDone(ofEvent).thenRun(() -> assertDoesNotThrow(dependant::run));
    }
    assertNull(Threads.join(done));
  }

  @Test
  void aBlockedDependantHoldsUpNeitherTheStreamNorOtherFutures() throws Exception {
    CompletableFuture<Void> entered = new CompletableFuture<>();
    CompletableFuture<Void> gate = new CompletableFuture<>();
    CompletableFuture<Void> blocked;
    try {
      CompletableFuture<Void> sibling;
      try (Hold hold = hold(stream)) {
        blocked =
            stream
                .whenDone()
                .thenRun(
                    () -> {
                      entered.complete(null);
                      gate.join();
                    });
        sibling = stream.whenDone();
      }
      entered.get(5, TimeUnit.SECONDS);
      sibling.get(5, TimeUnit.SECONDS);
      stream.whenDone().get(5, TimeUnit.SECONDS);
      assertFalse(blocked.isDone());
    } finally {
      gate.complete(null);
    }
    Threads.join(blocked);
  }

  @Test
  void cancellingOneFutureLeavesTheOthers() throws Exception {
    CompletableFuture<Void> kept;
    try (Hold hold = hold(stream)) {
      CompletableFuture<Void> cancelled = stream.whenDone();
      kept = stream.whenDone();
      assertTrue(cancelled.cancel(true));
      assertFalse(kept.isDone());
    }
    assertNull(Threads.join(kept));
  }

  @Test
  @NeedsGpu
  void aBusyStreamDoesNotDelayAnothersFuture() throws Exception {
    Spin spin = new Spin();
    CudaStream other = nonBlockingStream();
    collect();
    spin.launch(stream, Duration.ofMillis(500));
    CompletableFuture<Void> slow = whenDone(true);
    spin.launch(other, Duration.ofMillis(5));
    Threads.join(other.whenDone());
    assertFalse(slow.isDone());
    Threads.join(slow);
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void tenThousandFuturesQueueBehindAHeldStreamWithoutBlocking(boolean ofEvent) throws Exception {
    Queue<CompletableFuture<Void>> futures = new ConcurrentLinkedQueue<>();
    try (Hold hold = hold(stream)) {
      event.record(stream);
      Threads.together(
          8,
          index -> {
            for (int i = 0; i < WAITERS / 8; i++) {
              futures.add(ofEvent ? event.whenDone() : stream.whenDone());
            }
          });
      assertTrue(futures.stream().noneMatch(CompletableFuture::isDone));
    }
    assertEquals(WAITERS, futures.size());
    futures.forEach(Threads::join);
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  @EnabledForJreRange(min = JRE.JAVA_21)
  void tenThousandVirtualThreadsWaitWithoutHoldingCarriers(boolean ofEvent) throws Exception {
    ExecutorService threads =
        (ExecutorService) Executors.class.getMethod("newVirtualThreadPerTaskExecutor").invoke(null);
    CountDownLatch waiting = new CountDownLatch(WAITERS);
    Callable<Void> waiter =
        () -> {
          CompletableFuture<Void> done = ofEvent ? event.whenDone() : stream.whenDone();
          waiting.countDown();
          return done.get();
        };
    List<Future<Void>> waiters = new ArrayList<>();
    try (Hold hold = hold(stream)) {
      event.record(stream);
      for (int i = 0; i < WAITERS; i++) {
        waiters.add(threads.submit(waiter));
      }
      // There are only a few carriers, so this count ends only if waiting frees them.
      assertTrue(waiting.await(8, TimeUnit.SECONDS), () -> waiting.getCount() + " never ran");
      assertTrue(waiters.stream().noneMatch(Future::isDone));
    } finally {
      threads.shutdown();
    }
    waiters.forEach(Threads::join);
  }

  private CompletableFuture<Void> whenDone(boolean ofEvent) throws CudaException {
    if (!ofEvent) {
      return stream.whenDone();
    }
    event.record(stream);
    return event.whenDone();
  }

  @Test
  void dependantsThatBlockDoNotDelayOtherFutures() throws Exception {
    CudaStream busy = stream();
    int blockers = 4 * Runtime.getRuntime().availableProcessors() + 8;
    CountDownLatch entered = new CountDownLatch(blockers);
    Semaphore mayLeave = new Semaphore(0);
    try {
      try (Hold hold = Hold.on(busy)) {
        for (int i = 0; i < blockers; i++) {
          var unused =
              busy.whenDone()
                  .thenRun(
                      () -> {
                        entered.countDown();
                        mayLeave.acquireUninterruptibly();
                      });
        }
        hold.release();
      }
      assertTrue(entered.await(20, TimeUnit.SECONDS), entered.getCount() + " futures are late");
    } finally {
      mayLeave.release(blockers);
    }
  }
}
