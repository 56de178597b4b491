package com.ibm.cuda.contract;

import static com.ibm.cuda.contract.Fixtures.KIB;
import static com.ibm.cuda.contract.Fixtures.MIB;
import static com.ibm.cuda.contract.Fixtures.ONE_THREAD;
import static com.ibm.cuda.contract.Fixtures.firstInt;
import static com.ibm.cuda.contract.Fixtures.oneThreadOn;
import static com.ibm.cuda.support.CudaAssertions.assertClosed;
import static com.ibm.cuda.support.CudaAssertions.assertCode;
import static com.ibm.cuda.support.CudaAssertions.assertMentions;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertSame;
import static org.junit.jupiter.api.Assertions.assertTrue;

import com.ibm.cuda.Cuda;
import com.ibm.cuda.CudaBuffer;
import com.ibm.cuda.CudaDevice;
import com.ibm.cuda.CudaDevice.CacheConfig;
import com.ibm.cuda.CudaDevice.Limit;
import com.ibm.cuda.CudaError;
import com.ibm.cuda.CudaEvent;
import com.ibm.cuda.CudaException;
import com.ibm.cuda.CudaFunction;
import com.ibm.cuda.CudaGrid;
import com.ibm.cuda.CudaJitInputType;
import com.ibm.cuda.CudaJitOptions;
import com.ibm.cuda.CudaKernel;
import com.ibm.cuda.CudaKernel.Parameters;
import com.ibm.cuda.CudaLinker;
import com.ibm.cuda.CudaModule;
import com.ibm.cuda.CudaStream;
import com.ibm.cuda.support.DeviceTest;
import com.ibm.cuda.support.Kernels;
import com.ibm.cuda.support.OwnJvm;
import com.ibm.cuda.support.Threads;
import java.util.Arrays;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicReference;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.function.Executable;

/** Any thread may use any object, and a close may race with anything. */
class ThreadSafetyTest extends DeviceTest {
  private static final int ROUNDS = 12;

  @Test
  void anyCallMayBeTheFirstOnAFreshThread() throws CudaException {
    CudaModule module = Kernels.load(device, "contract");
    CudaKernel increment = new CudaKernel(module, "increment");
    CudaBuffer buffer = buffer(8 * MIB);
    CudaStream stream = stream();
    CudaEvent event = event();
    CudaLinker linker = own(new CudaLinker(device));
    List<Threads.Task> calls =
        List.of(
            device::getName,
            device::getFreeMemory,
            device::getCacheConfig,
            device::getSharedMemConfig,
            device::getLeastStreamPriority,
            device::synchronize,
            () -> device.getLimit(Limit.STACK_SIZE),
            () -> device.addCallback(() -> {}),
            () -> Cuda.allocatePinnedHostBuffer(1),
            () -> buffer(3 * MIB),
            this::stream,
            this::event,
            () -> own(new CudaLinker(device)),
            () -> own(Kernels.load(device, "spin")),
            () -> module.getFunction("saxpy"),
            () -> module.getGlobal("counter"),
            () -> increment.getAttribute(CudaFunction.ATTRIBUTE_NUM_REGS),
            () -> increment.setCacheConfig(CacheConfig.PREFER_L1),
            () -> buffer.copyFrom(new byte[8 * MIB]),
            () -> buffer.fillInt(40, 1),
            () -> increment.launch(ONE_THREAD, buffer),
            () -> increment.launch(oneThreadOn(stream), new Parameters(buffer)),
            () -> buffer.atOffset(4).copyFrom(buffer, 0, 4),
            () -> assertEquals(42, intsOf(buffer)[1]),
            () -> event.record(stream),
            () -> stream.waitFor(event),
            event::synchronize,
            stream::synchronize,
            stream::getFlags,
            stream::getPriority,
            () -> assertEquals(CudaError.Success, event.query()),
            () -> assertEquals(CudaError.Success, stream.query()),
            () -> event.elapsedTimeSince(event),
            () -> linker.add(CudaJitInputType.PTX, Fixtures.image("store.ptx"), "store"),
            linker::complete,
            linker::destroy,
            event::close,
            stream::close,
            buffer::close,
            module::unload);
    calls.forEach(call -> Threads.join(Threads.start(call)));
  }

  @Test
  @OwnJvm
  void manyThreadsMayMakeTheProcesssFirstCall() {
    Threads.together(
        8,
        index ->
            assertEquals(
                index + 1,
                Fixtures.run(
                    device,
                    new CudaKernel(new CudaModule(device, Fixtures.image("store.ptx")), "store"),
                    index + 1)));
  }

  @Test
  void threadsMayLaunchOneKernel() throws CudaException {
    CudaKernel increment = Fixtures.kernel("increment");
    CudaBuffer total = bufferOf(new byte[Integer.BYTES]);
    Threads.together(
        8,
        index -> {
          CudaGrid grid = oneThreadOn(index % 2 == 0 ? stream() : null);
          for (int i = 0; i < 250; i++) {
            increment.launch(grid, total);
          }
        });
    assertEquals(2000, firstInt(total));
  }

  @Test
  void closingABufferRacesWithItsUses() throws CudaException {
    CudaKernel store = Fixtures.warmStore();
    CudaGrid grid = oneThreadOn(nonBlockingStream());
    CudaBuffer other = buffer(KIB);
    for (int round = 0; round < ROUNDS; round++) {
      int size = round % 3 == 0 ? 5 * MIB : KIB;
      CudaBuffer buffer = buffer(size);
      Parameters parameters = new Parameters(buffer.atOffset(4), -1);
      byte[] ones = new byte[size];
      Arrays.fill(ones, (byte) -1);
      buffer.copyFrom(ones);
      AtomicReference<CudaBuffer> successor = new AtomicReference<>();
      race(
          () -> {
            buffer.close();
            successor.set(bufferOf(new byte[size]));
          },
          () -> store.launch(grid, buffer, -1),
          () -> store.launch(grid, parameters),
          () -> buffer.fillInt(-1, 4),
          () -> buffer.copyFrom(ones),
          () -> other.copyFrom(buffer, 0, KIB),
          () -> assertArrayEquals(ones, bytesOf(buffer)));
      assertArrayEquals(new byte[size], bytesOf(successor.get()), "the next user of the memory");
    }
  }

  @Test
  void unloadingAModuleRacesWithItsUses() throws CudaException {
    CudaBuffer out = buffer(Integer.BYTES);
    for (int round = 0; round < ROUNDS; round++) {
      CudaModule module = Kernels.load(device, "contract");
      CudaKernel store = new CudaKernel(module, "store");
      race(
          module::unload,
          () -> store.launch(ONE_THREAD, out, 1),
          () -> store.getAttribute(0),
          () -> module.getFunction("saxpy"),
          () -> module.getGlobal("table"));
    }
  }

  @Test
  void closingStreamsAndEventsRacesWithTheirUses() throws CudaException {
    CudaKernel nothing = Fixtures.kernel("nothing");
    CudaStream lastingStream = stream();
    CudaEvent lastingEvent = event();
    for (int round = 0; round < ROUNDS; round++) {
      CudaStream stream = stream();
      race(
          stream::close,
          () -> nothing.launch(oneThreadOn(stream)),
          stream::synchronize,
          stream::query,
          () -> lastingEvent.record(stream),
          () -> stream.addCallback(() -> {}));
      CudaEvent event = event();
      race(
          event::close,
          () -> event.record(device),
          event::synchronize,
          event::query,
          () -> lastingStream.waitFor(event));
    }
  }

  @Test
  void destroyingALinkerRacesWithItsUses() throws CudaException {
    byte[] noKernels = Ptx.echoes(List.of());
    for (int round = 0; round < 4; round++) {
      CudaLinker linker = new CudaLinker(device);
      Executable add = () -> linker.add(CudaJitInputType.PTX, noKernels, "part");
      race(linker::destroy, add, add);
    }
  }

  @Test
  void concurrentClosesReleaseOnce() throws CudaException {
    for (int round = 0; round < ROUNDS; round++) {
      CudaBuffer buffer = buffer(KIB);
      Threads.together(4, index -> buffer.close());
      CudaBuffer first = bufferOf(randomBytes(KIB, 1));
      bufferOf(randomBytes(KIB, 2));
      assertArrayEquals(randomBytes(KIB, 1), bytesOf(first));
    }
  }

  /**
   * Repeats each use on a thread of its own until it finds the object closed, while another closes
   * it.
   */
  private void race(Threads.Task close, Executable... uses) throws CudaException {
    CountDownLatch running = new CountDownLatch(uses.length);
    Threads.together(
        uses.length + 1,
        index -> {
          if (index == uses.length) {
            assertTrue(running.await(30, TimeUnit.SECONDS));
            close.run();
            return;
          }
          running.countDown();
          // The pause keeps queued work from piling up faster than the device does it.
          for (int count = 1; attempt(uses[index], CudaError.Success); count++) {
            if (count % 16 == 0) {
              Thread.sleep(1);
            }
          }
        });
    assertClosed(uses);
    device.synchronize();
  }

  /**
   * Makes a call that may find its object closed or give one code, and returns whether it
   * succeeded.
   */
  static boolean attempt(Executable call, int toleratedCode) {
    try {
      call.execute();
      return true;
    } catch (Throwable thrown) {
      if (thrown instanceof CudaException) {
        assertEquals(toleratedCode, ((CudaException) thrown).code, thrown::getMessage);
      } else {
        assertClosed(
            () -> {
              throw thrown;
            });
      }
      return false;
    }
  }

  @Test
  void lookupsFromManyThreadsAgree() throws CudaException {
    CudaModule module = own(Kernels.load(device, "contract"));
    Set<Object> found = ConcurrentHashMap.newKeySet();
    Threads.together(
        8,
        index ->
            found.addAll(
                List.of(
                    module.getFunction("store"),
                    module.getFunction("saxpy"),
                    module.getGlobal("counter"))));
    assertEquals(3, found.size());
  }

  @Test
  void sharedCacheLosesNoEntry() throws CudaException {
    CudaModule module = own(Kernels.load(device, "spin"));
    CudaModule.Cache cache = new CudaModule.Cache();
    Threads.together(
        8,
        index ->
            IntStream.range(0, 5000)
                .forEach(
                    key ->
                        assertNull(cache.put(new CudaDevice(key % 50), 8 * key + index, module))));
    for (int key = 0; key < 8 * 5000; key++) {
      assertSame(module, cache.get(new CudaDevice(key / 8 % 50), key));
    }
  }

  @Test
  void optionsMayBeChangedAndUsedAtOnce() {
    CudaJitOptions options = new CudaJitOptions().setErrorLogBufferSize(KIB);
    Threads.together(
        4,
        index -> {
          for (int i = 1; i <= 5; i++) {
            options.setErrorLogBufferSize(i * KIB).setInfoLogBufferSize(index * KIB);
            assertCode(
                Fixtures.INVALID_PTX, () -> new CudaModule(device, Fixtures.badPtx(), options));
            assertMentions(options.getErrorLogBuffer(), Fixtures.BAD_INSTRUCTION);
          }
        });
  }
}
