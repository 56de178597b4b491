package com.ibm.cuda.contract;

import static com.ibm.cuda.contract.Fixtures.ONE_THREAD;
import static com.ibm.cuda.contract.Fixtures.assertAllGive;
import static com.ibm.cuda.contract.Fixtures.assertWaitsFor;
import static com.ibm.cuda.contract.Fixtures.firstInt;
import static com.ibm.cuda.support.CudaAssertions.assertEventuallyAfterGc;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNotEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import com.ibm.cuda.Cuda;
import com.ibm.cuda.CudaBuffer;
import com.ibm.cuda.CudaError;
import com.ibm.cuda.CudaEvent;
import com.ibm.cuda.CudaException;
import com.ibm.cuda.CudaJitInputType;
import com.ibm.cuda.CudaKernel;
import com.ibm.cuda.CudaLinker;
import com.ibm.cuda.CudaModule;
import com.ibm.cuda.CudaStream;
import com.ibm.cuda.support.DeviceTest;
import com.ibm.cuda.support.Hold;
import com.ibm.cuda.support.Kernels;
import com.ibm.cuda.support.Spin;
import com.ibm.cuda.support.Threads;
import java.lang.ref.WeakReference;
import java.time.Duration;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.FutureTask;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.function.Executable;

/** When and where callbacks run, and what they may do. */
class CallbackTest extends DeviceTest {
  @Test
  void eachRunsOnceInOrderOnOneAttachedDaemonThread() throws CudaException {
    CudaStream stream = stream();
    List<Integer> order = new CopyOnWriteArrayList<>();
    Set<Thread> threads = ConcurrentHashMap.newKeySet();
    List<Integer> expected = IntStream.range(0, 200).boxed().collect(Collectors.toList());
    for (int index : expected) {
      stream.addCallback(
          () -> {
            order.add(index);
            threads.add(Thread.currentThread());
          });
      if (index % 50 == 0) {
        stream.synchronize();
      }
    }
    stream.synchronize();
    assertEquals(expected, order);
    // Each attachment would make a new Thread object.
    assertEquals(1, threads.size(), threads::toString);
    Thread thread = threads.iterator().next();
    assertEquals("cuda4j-callback", thread.getName());
    assertTrue(thread.isDaemon());
  }

  @Test
  void runsAfterEarlierWorkAndBeforeSynchronizeReturns() throws CudaException {
    Spin spin = new Spin();
    AtomicLong ranAt = new AtomicLong();
    long start = System.nanoTime();
    spin.launch(null, Duration.ofMillis(50));
    device.addCallback(() -> ranAt.set(System.nanoTime()));
    device.synchronize();
    assertNotEquals(0, ranAt.get());
    assertTrue(ranAt.get() - start > Duration.ofMillis(45).toNanos());
  }

  @Test
  void isKeptReachableUntilItHasRunAndNoLonger() throws Exception {
    CudaStream stream = stream();
    AtomicInteger runs = new AtomicInteger();
    WeakReference<Runnable> callback;
    try (Hold hold = Hold.on(stream)) {
      callback = addCounting(stream, runs);
      System.gc();
      assertEquals(0, runs.get());
      hold.release();
    }
    stream.synchronize();
    assertEquals(1, runs.get());
    assertEventuallyAfterGc("the callback is collected", () -> callback.get() == null);
  }

  private static WeakReference<Runnable> addCounting(CudaStream stream, AtomicInteger runs)
      throws CudaException {
    Runnable callback = runs::incrementAndGet;
    stream.addCallback(callback);
    return new WeakReference<>(callback);
  }

  @Test
  void throwableGoesToTheUncaughtHandlerAndTheStreamCarriesOn() throws CudaException {
    List<Throwable> reported = new CopyOnWriteArrayList<>();
    RuntimeException exception = new RuntimeException("from a callback");
    Error error = new Error("from the next callback");
    AtomicBoolean carriedOn = new AtomicBoolean();
    Thread.UncaughtExceptionHandler previous = Thread.getDefaultUncaughtExceptionHandler();
    own(() -> Thread.setDefaultUncaughtExceptionHandler(previous));
    Thread.setDefaultUncaughtExceptionHandler(
        (thread, thrown) -> {
          reported.add(thrown);
          throw new IllegalStateException("from the handler");
        });
    device.addCallback(
        () -> {
          throw exception;
        });
    device.addCallback(
        () -> {
          throw error;
        });
    device.addCallback(() -> carriedOn.set(true));
    device.synchronize();
    assertEquals(List.of(exception, error), reported);
    assertTrue(carriedOn.get());
  }

  @Test
  void deviceCallsAreNotPermittedAndChangeNothing() throws Exception {
    CudaBuffer buffer = bufferOf(new byte[Integer.BYTES]);
    CudaStream stream = stream();
    CudaEvent event = event();
    CudaLinker linker = own(new CudaLinker(device));
    CudaModule module = own(Kernels.load(device, "contract"));
    CudaKernel store = new CudaKernel(module, "store");
    buffer(Integer.BYTES).close();
    FutureTask<Integer> inside =
        new FutureTask<>(
            () -> {
              assertAllGive(
                  CudaError.NotPermitted,
                  device::synchronize,
                  device::getFreeMemory,
                  stream::synchronize,
                  buffer::close,
                  stream::close,
                  event::close,
                  module::unload,
                  linker::destroy,
                  () -> new CudaBuffer(device, Integer.BYTES),
                  () -> new CudaStream(device),
                  () -> Cuda.allocatePinnedHostBuffer(1),
                  () -> buffer.fillInt(1, 1),
                  () -> buffer.copyFrom(new int[] {1}),
                  () -> bytesOf(buffer),
                  () -> store.launch(ONE_THREAD, buffer, 1),
                  () -> event.record(stream),
                  () -> stream.addCallback(() -> {}));
              return stream.query();
            });
    stream.addCallback(inside);
    stream.synchronize();
    assertEquals(CudaError.NotPermitted, Threads.join(inside));
    assertEquals(0, firstInt(buffer));
    assertEquals(CudaError.Success, event.query());
    assertEquals(3, Fixtures.run(device, store, 3));
    linker.add(CudaJitInputType.PTX, Fixtures.image("store.ptx"), "store");
  }

  @Test
  @Tag("overlap")
  void callbackCanTouchObjectsWhileAnotherThreadWaitsToCloseThem() throws Exception {
    CudaBuffer buffer = buffer(8);
    CudaModule module = own(Kernels.load(device, "contract"));
    FutureTask<Object> inside =
        new FutureTask<>(
            () -> {
              for (Executable call :
                  List.<Executable>of(
                      buffer::close,
                      module::unload,
                      () -> buffer.atOffset(1),
                      () -> module.getFunction("store"))) {
                ThreadSafetyTest.attempt(call, CudaError.NotPermitted);
              }
              return null;
            });
    try (Hold hold = Hold.on(device)) {
      device.addCallback(inside);
      assertWaitsFor(
          hold,
          () ->
              Threads.together(
                  2, index -> List.<AutoCloseable>of(buffer, module).get(index).close()));
    }
    Threads.join(inside);
  }
}
