package com.ibm.cuda.contract;

import static com.ibm.cuda.contract.Fixtures.KIB;
import static com.ibm.cuda.contract.Fixtures.MIB;
import static com.ibm.cuda.contract.Fixtures.ONE_THREAD;
import static com.ibm.cuda.contract.Fixtures.assertWaitsFor;
import static com.ibm.cuda.contract.Fixtures.firstInt;
import static com.ibm.cuda.contract.Fixtures.oneThreadOn;
import static org.junit.jupiter.api.Assertions.assertEquals;

import com.ibm.cuda.CudaBuffer;
import com.ibm.cuda.CudaError;
import com.ibm.cuda.CudaEvent;
import com.ibm.cuda.CudaException;
import com.ibm.cuda.CudaKernel;
import com.ibm.cuda.CudaKernel.Parameters;
import com.ibm.cuda.CudaModule;
import com.ibm.cuda.CudaStream;
import com.ibm.cuda.support.DeviceTest;
import com.ibm.cuda.support.Hold;
import com.ibm.cuda.support.Kernels;
import com.ibm.cuda.support.Spin;
import com.ibm.cuda.support.Threads;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.IntBuffer;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Which stream each operation uses, and what the host has waited for when it returns. */
class OrderingTest extends DeviceTest {
  private static final Duration A_WHILE = Duration.ofMillis(20);

  private CudaKernel store;
  private CudaBuffer cell;

  @BeforeEach
  void prepare() throws CudaException {
    store = Fixtures.warmStore();
    cell = bufferOf(new byte[Integer.BYTES]);
  }

  @Test
  void fillsDeviceCopiesLaunchesAndEventsAreOnlyQueued() throws Exception {
    CudaBuffer copy = buffer(Integer.BYTES);
    CudaEvent event = event();
    Threads.Task work =
        () -> {
          cell.fillInt(7, 1);
          copy.copyFrom(cell, 0, Integer.BYTES);
          store.launch(ONE_THREAD, cell, 8);
          event.record(device);
        };
    // The driver loads its own fill and copy kernels at their first use, which may synchronize.
    work.run();
    copy.copyFrom(new int[1]);
    try (Hold hold = Hold.on(device)) {
      work.run();
      assertEquals(CudaError.NotReady, event.query());
      hold.release();
    }
    assertEquals(List.of(7, 8), List.of(firstInt(copy), firstInt(cell)));
  }

  @ParameterizedTest
  @ValueSource(ints = {4, 200 * KIB, 9 * MIB})
  void copiesComeAfterWorkOnOrdinaryStreams(int size) throws CudaException {
    CudaBuffer buffer = bufferOf(new byte[size]);
    CudaBuffer last = buffer.atOffset(size - Integer.BYTES);
    CudaStream stream = stream();
    Spin spin = new Spin();
    spin.launch(stream, A_WHILE);
    store.launch(oneThreadOn(stream), buffer, 1);
    assertEquals(1, intsOf(buffer)[0], "a download sees earlier work");

    spin.launch(stream, A_WHILE);
    store.launch(oneThreadOn(stream), buffer, 2);
    store.launch(oneThreadOn(stream), last, 2);
    buffer.copyFrom(new byte[size]);
    device.synchronize();
    assertEquals(
        List.of(0, 0),
        List.of(firstInt(buffer), firstInt(last)),
        "an upload overwrites earlier work");
  }

  @Test
  void ordinaryStreamWaitsForTheDefaultStream() throws Exception {
    CudaStream stream = stream();
    try (Hold hold = Hold.on(device)) {
      store.launch(oneThreadOn(stream), cell, 1);
      assertWaitsFor(hold, stream::synchronize);
    }
  }

  @Test
  @Tag("overlap")
  void nonBlockingStreamIgnoresTheDefaultStream() throws CudaException {
    CudaStream stream = nonBlockingStream();
    try (Hold hold = Hold.on(device)) {
      store.launch(oneThreadOn(stream), cell, 1);
      stream.synchronize();
      hold.release();
    }
    assertEquals(1, firstInt(cell));
  }

  @Test
  void copiesIgnoreANonBlockingStream() throws CudaException {
    CudaStream stream = nonBlockingStream();
    try (Hold hold = Hold.on(stream)) {
      store.launch(oneThreadOn(stream), cell, 2);
      cell.copyFrom(new int[] {1});
      assertEquals(1, firstInt(cell));
      hold.release();
    }
    stream.synchronize();
    assertEquals(2, firstInt(cell));
  }

  @ParameterizedTest
  @ValueSource(ints = {4, 60 * KIB, 200 * KIB, MIB, 9 * MIB})
  void uploadHasArrivedWhenItReturns(int size) throws CudaException {
    CudaKernel copyInt = Fixtures.kernel("copyInt");
    CudaStream stream = nonBlockingStream();
    CudaBuffer buffer = buffer(size);
    int[] array = new int[size / Integer.BYTES];
    IntBuffer direct = ByteBuffer.allocateDirect(size).order(ByteOrder.LITTLE_ENDIAN).asIntBuffer();
    for (int round = 1; round <= 20; round++) {
      IntBuffer source =
          (round % 2 == 0 ? IntBuffer.wrap(array) : direct.clear()).put(array.length - 1, round);
      buffer.copyFrom(source);
      source.put(array.length - 1, -1);
      copyInt.launch(oneThreadOn(stream), cell, buffer.atOffset(size - Integer.BYTES));
      stream.synchronize();
      assertEquals(round, firstInt(cell));
    }
  }

  @Test
  void launchCapturesItsArguments() throws CudaException {
    CudaBuffer second = buffer(Integer.BYTES);
    Parameters parameters = new Parameters(cell, 1);
    try (Hold hold = Hold.on(device)) {
      store.launch(ONE_THREAD, parameters);
      store.launch(ONE_THREAD, parameters.set(0, second).set(1, 2));
      parameters.set(1, 3);
      hold.release();
    }
    assertEquals(List.of(1, 2), List.of(firstInt(cell), firstInt(second)));
  }

  @Test
  void closingABufferWaitsForWorkOnAnyStream() throws Exception {
    CudaStream stream = nonBlockingStream();
    try (Hold hold = Hold.on(stream)) {
      store.launch(oneThreadOn(stream), cell, 1);
      assertWaitsFor(hold, cell::close);
    }
    assertEquals(CudaError.Success, stream.query());
  }

  @Test
  void unloadWaitsForTheModulesKernels() throws Exception {
    CudaModule module = own(Kernels.load(device, "contract"));
    CudaKernel kernel = new CudaKernel(module, "store");
    assertEquals(1, Fixtures.run(device, kernel, 1));
    CudaStream stream = nonBlockingStream();
    try (Hold hold = Hold.on(stream)) {
      kernel.launch(oneThreadOn(stream), cell, 2);
      assertWaitsFor(hold, module::unload);
    }
    assertEquals(2, firstInt(cell));
  }

  @Test
  @Tag("overlap")
  void closingAStreamOrAViewDoesNotWait() throws CudaException {
    CudaStream stream = nonBlockingStream();
    try (Hold hold = Hold.on(stream)) {
      store.launch(oneThreadOn(stream), cell, 5);
      stream.close();
      cell.atOffset(1).close();
      hold.release();
    }
    device.synchronize();
    assertEquals(5, firstInt(cell));
  }
}
