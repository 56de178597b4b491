package com.ibm.cuda.contract;

import static com.ibm.cuda.contract.Fixtures.MIB;
import static com.ibm.cuda.contract.Fixtures.ONE_THREAD;
import static com.ibm.cuda.support.CudaAssertions.assertEventually;
import static org.junit.jupiter.api.Assertions.assertAll;
import static org.junit.jupiter.api.Assertions.assertEquals;

import com.ibm.cuda.Cuda;
import com.ibm.cuda.CudaBuffer;
import com.ibm.cuda.CudaError;
import com.ibm.cuda.CudaException;
import com.ibm.cuda.CudaKernel;
import com.ibm.cuda.CudaModule;
import com.ibm.cuda.CudaStream;
import com.ibm.cuda.support.DeviceTest;
import com.ibm.cuda.support.Jvm;
import com.ibm.cuda.support.Kernels;
import com.ibm.cuda.support.Spin;
import com.ibm.cuda.support.Threads;
import java.time.Duration;
import java.util.concurrent.Future;
import java.util.concurrent.Semaphore;
import java.util.concurrent.atomic.AtomicBoolean;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** The JVM ends promptly and cleanly whatever is still alive or queued. */
@Tag("overlap")
class ExitTest extends DeviceTest {
  private static String run(String method) throws Exception {
    return Jvm.method(ExitTest.class, method).timeLimit(Duration.ofSeconds(25)).succeeds();
  }

  @Test
  void mainReturnsWithLiveObjectsAndAStreamOfCallbacks() throws Exception {
    assertEquals("", run("leaveCallbacksArriving"));
  }

  void leaveCallbacksArriving() throws CudaException {
    Spin spin = new Spin();
    bufferOf(new byte[8 * MIB]);
    Cuda.allocatePinnedHostBuffer(MIB);
    event();
    CudaStream stream = stream();
    stream.addCallback(() -> {});
    stream.synchronize();
    for (int i = 0; i < 200; i++) {
      spin.launch(stream, Duration.ofMillis(2));
      stream.addCallback(() -> {});
    }
  }

  @Test
  void mainReturnsWhileACallbackNeverDoes() throws Exception {
    assertEquals("", run("leaveACallbackRunning"));
  }

  void leaveACallbackRunning() throws Exception {
    CudaStream stream = stream();
    AtomicBoolean running = new AtomicBoolean();
    stream.addCallback(
        () -> {
          running.set(true);
          new Semaphore(0).acquireUninterruptibly();
        });
    stream.addCallback(() -> System.out.println("the pending callback ran"));
    assertEventually(
        "the callback runs", () -> stream.query() == CudaError.NotReady && running.get());
  }

  @Test
  void shutdownHookMayUseTheDeviceAndUnloadModules() throws Exception {
    assertEquals("callback\nhook read 7\n", run("exitWithAHook"));
  }

  void exitWithAHook() throws CudaException {
    CudaModule module = Kernels.load(device, "contract");
    CudaKernel store = new CudaKernel(module, "store");
    CudaBuffer buffer = buffer(8 * MIB);
    CudaBuffer busy = buffer(8 * MIB);
    Runtime.getRuntime()
        .addShutdownHook(
            new Thread(
                () ->
                    assertAll(
                        () -> {
                          module.unload();
                          System.out.println("hook read " + intsOf(buffer)[0]);
                          buffer.close();
                        })));
    new Spin().launch(null, Duration.ofMillis(100));
    store.launch(ONE_THREAD, buffer, 7);
    device.addCallback(() -> System.out.println("callback"));
    byte[] content = new byte[8 * MIB];
    Future<?> copier =
        Threads.start(
            () -> {
              while (!Thread.interrupted()) {
                busy.copyFrom(content);
              }
            });
    System.exit(copier.isDone() ? 1 : 0);
  }
}
