package com.ibm.cuda.extensions;

import static org.junit.jupiter.api.Assertions.assertThrows;

import com.ibm.cuda.Cuda;
import com.ibm.cuda.CudaBatch;
import com.ibm.cuda.CudaException;
import com.ibm.cuda.CudaGrid;
import com.ibm.cuda.CudaKernel;
import com.ibm.cuda.CudaModule;
import com.ibm.cuda.CudaStream;
import com.ibm.cuda.support.DeviceTest;
import com.ibm.cuda.support.Emulator;
import com.ibm.cuda.support.Hold;
import java.nio.IntBuffer;
import java.util.Random;
import java.util.stream.Stream;
import org.junit.jupiter.api.function.Executable;

/** What the tests of the extensions share. */
abstract class ExtensionTest extends DeviceTest {
  static final int WORDS = 8;

  /** So many launches always leave some in a batch's queue, however slowly they are made. */
  static final int FEW = 7;

  static final CudaGrid ONE_THREAD = new CudaGrid(1, 1);

  final Random random = new Random(1);

  /** Returns kernels that have each run once, so that the driver has nothing left to load. */
  final Sequence sequence() throws CudaException {
    Sequence sequence = new Sequence(own(Sequence.load(device)));
    try (Words words = new Words(device, 1)) {
      sequence.run(new Random(1), null, words, 32);
    }
    return sequence;
  }

  final Words words() throws CudaException {
    return own(new Words(device, WORDS));
  }

  static IntBuffer pinnedWords() throws CudaException {
    return Cuda.allocatePinnedHostBuffer((long) WORDS * Integer.BYTES).asIntBuffer();
  }

  /** Opens a batch on a stream, or on the default stream for null. */
  final CudaBatch open(CudaStream stream) throws CudaException {
    return stream == null ? device.batch() : stream.batch();
  }

  /** Launches a kernel whose first parameter is its one-int result, and returns that. */
  final int resultOf(CudaKernel kernel, CudaGrid grid, Object... rest) throws CudaException {
    try (Words result = new Words(device, 1)) {
      kernel.launch(grid, Stream.concat(Stream.of(result.buffer), Stream.of(rest)).toArray());
      return intsOf(result.buffer)[0];
    }
  }

  /** Runs one thread of a kernel that takes nothing but its result. */
  final int resultOf(CudaModule module, String kernel) throws CudaException {
    return resultOf(new CudaKernel(module, kernel), ONE_THREAD);
  }

  /**
   * Holds a stream, after a collection. Freeing pinned memory waits for the whole device, so what
   * earlier tests have dropped must not come due during the hold.
   */
  static Hold hold(CudaStream stream) throws CudaException, InterruptedException {
    collect();
    return Hold.on(stream);
  }

  /** Collects garbage and gives the cleaners a moment. */
  static void collect() throws InterruptedException {
    System.gc();
    Thread.sleep(25);
  }

  /** Asserts that each call is refused for its arguments. */
  static void assertRefused(Executable... calls) {
    for (int i = 0; i < calls.length; i++) {
      assertThrows(IllegalArgumentException.class, calls[i], "call " + i);
    }
  }

  /** Returns how many launches, of kernels or of graphs, have reached the emulator. */
  static long submissions() {
    return plainLaunches() + Emulator.calls("cuGraphLaunch");
  }

  static long plainLaunches() {
    return Emulator.calls("cuLaunchKernel") + Emulator.calls("cuLaunchKernelEx");
  }
}
