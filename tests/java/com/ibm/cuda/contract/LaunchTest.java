package com.ibm.cuda.contract;

import static com.ibm.cuda.contract.Fixtures.ONE_THREAD;
import static com.ibm.cuda.contract.Fixtures.assertAllThrow;
import static com.ibm.cuda.contract.Fixtures.assertRefused;
import static com.ibm.cuda.contract.Fixtures.firstInt;
import static com.ibm.cuda.contract.Fixtures.oneThreadOn;
import static com.ibm.cuda.support.CudaAssertions.assertClosed;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrowsExactly;
import static org.junit.jupiter.api.Assertions.assertTrue;

import com.ibm.cuda.CudaBuffer;
import com.ibm.cuda.CudaDevice.CacheConfig;
import com.ibm.cuda.CudaDevice.SharedMemConfig;
import com.ibm.cuda.CudaException;
import com.ibm.cuda.CudaFunction;
import com.ibm.cuda.CudaGlobal;
import com.ibm.cuda.CudaGrid;
import com.ibm.cuda.CudaKernel;
import com.ibm.cuda.CudaKernel.Parameters;
import com.ibm.cuda.CudaModule;
import com.ibm.cuda.CudaStream;
import com.ibm.cuda.support.DeviceTest;
import com.ibm.cuda.support.Kernels;
import java.lang.management.ManagementFactory;
import java.math.BigInteger;
import java.nio.ByteBuffer;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.atomic.AtomicLong;
import java.util.regex.Pattern;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.function.Executable;

/** The main job, and what a refused launch says and leaves behind. */
class LaunchTest extends DeviceTest {
  private CudaKernel saxpy;
  private CudaBuffer x;
  private CudaBuffer y;

  @BeforeEach
  void prepare() throws CudaException {
    saxpy = Fixtures.kernel("saxpy");
    x = buffer(Float.BYTES);
    y = buffer(Float.BYTES);
    x.fillFloat(3, 1);
    y.fillFloat(1, 1);
  }

  @Test
  void saxpyMatchesTheCpu() throws CudaException {
    int n = 10_007;
    float[] input = new float[n];
    float[] expected = new float[n];
    for (int i = 0; i < n; i++) {
      input[i] = i;
      expected[i] = 0.5f + 2f * i;
    }
    CudaBuffer in = buffer((long) n * Float.BYTES);
    CudaBuffer out = buffer((long) n * Float.BYTES);
    in.copyFrom(input);
    out.fillFloat(0.5f, n);
    saxpy.launch(new CudaGrid((n + 255) / 256, 256), out, in, 2f, n);
    float[] actual = new float[n];
    out.copyTo(actual);
    assertArrayEquals(expected, actual);
  }

  @Test
  void kernelWithoutParameters() throws CudaException {
    CudaKernel nothing = Fixtures.kernel("nothing");
    nothing.launch(ONE_THREAD);
    nothing.launch(ONE_THREAD, new Parameters(0));
    device.synchronize();
    assertRefused(IllegalArgumentException.class, () -> nothing.launch(ONE_THREAD, 1), "nothing");
  }

  @Test
  void wrongCountNamesBothCounts() throws CudaException {
    assertRefused(
        IllegalArgumentException.class, () -> saxpy.launch(ONE_THREAD, y, x, 2f), "saxpy", 3, 4);
    assertRefused(
        IllegalArgumentException.class,
        () -> saxpy.launch(ONE_THREAD, y, x, 2f, 1, 1),
        "saxpy",
        5,
        4);
    assertOnlyTheNextLaunchRuns();
  }

  @Test
  void wrongTypeNamesWhatWasExpectedAndGiven() throws CudaException {
    assertRefused(
        IllegalArgumentException.class,
        () -> saxpy.launch(ONE_THREAD, y, x, 2.5, 1),
        "saxpy",
        "f32",
        "double");
    assertRefused(
        IllegalArgumentException.class,
        () -> saxpy.launch(ONE_THREAD, y, x, 77, 1),
        "saxpy",
        "f32",
        77);
    assertRefused(
        IllegalArgumentException.class,
        () -> saxpy.launch(ONE_THREAD, y, x, 2f, 5_000_000_000L),
        "saxpy",
        "u32",
        5_000_000_000L);
    assertRefused(
        IllegalArgumentException.class,
        () -> saxpy.launch(ONE_THREAD, y, x, 2f, x),
        "saxpy",
        "u32",
        "buffer");
    assertOnlyTheNextLaunchRuns();
  }

  @Test
  void refusalNamesThePosition() throws CudaException {
    CudaKernel echo =
        new CudaKernel(
            own(new CudaModule(device, Ptx.echoes(List.of(Collections.nCopies(50, "u32"))))),
            "echo0");
    Object[] arguments = Collections.nCopies(51, (Object) 0).toArray();
    arguments[46] = 1f;
    String message =
        assertThrowsExactly(
                IllegalArgumentException.class, () -> echo.launch(ONE_THREAD, arguments))
            .getMessage();
    assertTrue(Pattern.compile("\\b4[67]\\b").matcher(message).find(), message);
  }

  @Test
  void otherTypesAreNotArguments() throws CudaException {
    CudaGlobal global = own(Kernels.load(device, "contract")).getGlobal("counter");
    for (Object other :
        List.of(
            global,
            "1",
            new float[1],
            ByteBuffer.allocateDirect(8),
            BigInteger.ONE,
            new AtomicLong(),
            device)) {
      String type = other.getClass().isArray() ? "" : other.getClass().getSimpleName();
      assertRefused(
          IllegalArgumentException.class, () -> saxpy.launch(ONE_THREAD, y, other, 2f, 1), type);
      assertRefused(IllegalArgumentException.class, () -> new Parameters(y, other), type);
    }
    assertOnlyTheNextLaunchRuns();
  }

  @Test
  void closedBufferIsRefusedEvenWhenItsMemoryHasBeenReused() throws CudaException {
    CudaBuffer closed = buffer(8);
    CudaBuffer view = closed.atOffset(4);
    Parameters withOwner = new Parameters(y, closed, 2f, 1);
    Parameters withView = new Parameters(4).add(y).add(view).add(2f).add(1);
    saxpy.launch(ONE_THREAD, new Parameters(withOwner).set(3, 0));
    closed.close();
    buffer(8);
    for (Executable launch :
        List.<Executable>of(
            () -> saxpy.launch(ONE_THREAD, y, closed, 2f, 1),
            () -> saxpy.launch(ONE_THREAD, y, view, 2f, 1),
            () -> saxpy.launch(ONE_THREAD, withOwner),
            () -> saxpy.launch(ONE_THREAD, withView.clone()))) {
      assertRefused(IllegalStateException.class, launch, "closed");
    }
    assertOnlyTheNextLaunchRuns();
  }

  @Test
  void closedViewInParametersIsRefused() throws CudaException {
    CudaBuffer view = buffer(8).atOffset(4);
    Parameters parameters = new Parameters(y, view, 2f, 1);
    view.close();
    assertClosed(
        () -> saxpy.launch(ONE_THREAD, parameters), () -> saxpy.launch(ONE_THREAD, y, view, 2f, 1));
    saxpy.launch(ONE_THREAD, parameters.set(1, 0L).set(3, 0));
    assertOnlyTheNextLaunchRuns();
  }

  @Test
  void unloadedModuleIsRefusedEvenWhenAnotherTookItsPlace() throws CudaException {
    CudaModule module = Kernels.load(device, "contract");
    CudaFunction function = module.getFunction("saxpy");
    CudaKernel kernel = new CudaKernel(module, function);
    module.unload();
    own(Kernels.load(device, "contract")).getFunction("saxpy");
    assertRefused(
        IllegalStateException.class, () -> kernel.launch(ONE_THREAD, y, x, 2f, 1), "unloaded");
    assertClosed(
        () -> kernel.getAttribute(0),
        () -> function.getAttribute(0),
        () -> function.setCacheConfig(CacheConfig.PREFER_L1),
        () -> kernel.setSharedMemConfig(SharedMemConfig.DEFAULT_BANK_SIZE));
    assertOnlyTheNextLaunchRuns();
  }

  @Test
  void argumentsAreCheckedBeforeTheGridAndTheStream() throws CudaException {
    CudaStream stream = stream();
    CudaBuffer closed = buffer(4);
    stream.close();
    closed.close();
    CudaGrid dead = oneThreadOn(stream);
    assertAllThrow(
        IllegalArgumentException.class,
        () -> saxpy.launch(null, y, x, "2", 1),
        () -> saxpy.launch(null, new Parameters(4).add(y)),
        () -> saxpy.launch(dead, new Parameters(4).add(y)));
    assertClosed(() -> saxpy.launch(null, y, closed, 2f, 1));
    assertAllThrow(
        NullPointerException.class,
        () -> saxpy.launch(null, y, x, 2f, 1),
        () -> saxpy.launch(null, new Parameters(y, x, 2f, 1)));
    assertRefused(
        IllegalStateException.class, () -> saxpy.launch(dead, y, x, 2f, 1), "stream", "closed");
    assertOnlyTheNextLaunchRuns();
  }

  private void assertOnlyTheNextLaunchRuns() throws CudaException {
    saxpy.launch(ONE_THREAD, y, x, 2f, 1);
    assertEquals(7f, Float.intBitsToFloat(firstInt(y)));
  }

  @Test
  void launchWithParametersAllocatesNothingOnTheJavaHeap() throws CudaException {
    com.sun.management.ThreadMXBean threads =
        (com.sun.management.ThreadMXBean) ManagementFactory.getThreadMXBean();
    @SuppressWarnings("deprecation")
    long self = Thread.currentThread().getId();
    Parameters parameters = new Parameters(y, x, 2f, 0);
    CudaGrid grid = oneThreadOn(stream());
    int launches = 500;
    long least = Long.MAX_VALUE;
    // The first round pays for linking and class loading.
    for (int round = 0; round < 3; round++) {
      long before = threads.getThreadAllocatedBytes(self);
      for (int i = 0; i < launches; i++) {
        saxpy.launch(grid, parameters.set(1, x).set(2, 0.5f * i));
      }
      least = Math.min(least, threads.getThreadAllocatedBytes(self) - before);
    }
    assertTrue(least < launches, least + " bytes for " + launches + " launches");
  }
}
