package examples;

import com.ibm.cuda.CudaDevice;
import com.ibm.cuda.CudaException;
import com.ibm.cuda.CudaModule;
import java.io.FileNotFoundException;
import java.io.IOException;
import java.io.InputStream;

/** What the examples share: the device, a stopwatch and the comparison with the CPU. */
final class Demo {
  /** Something to time. */
  interface Work {
    void run() throws CudaException;
  }

  final CudaDevice device = new CudaDevice(0);
  private final boolean emulated;

  /** Opens the first device and says which it is. */
  Demo() throws CudaException {
    String name = device.getName();
    emulated = name.startsWith("ferrocuda emulator");
    System.out.println("Device: " + name);
    if (emulated) {
      System.out.println("This is the emulator, not a GPU: the size is smaller than usual,");
      System.out.println("and the times say nothing about a GPU's speed.");
    }
  }

  /** Picks the size that suits the device. */
  int size(int onGpu, int onEmulator) {
    return emulated ? onEmulator : onGpu;
  }

  /** Loads a PTX file from the class path. */
  CudaModule load(String resource) throws CudaException, IOException {
    InputStream ptx = Demo.class.getResourceAsStream(resource);
    if (ptx == null) {
      throw new FileNotFoundException(resource + ": put examples/kernels on the class path");
    }
    return new CudaModule(device, ptx);
  }

  /** Prints how long the work takes, counting whatever it leaves queued on the device. */
  void time(String label, Work work) throws CudaException {
    device.synchronize();
    long start = System.nanoTime();
    work.run();
    device.synchronize();
    System.out.printf("  %-22s %10.3f ms%n", label, (System.nanoTime() - start) / 1e6);
  }

  /**
   * Ends the program with an exception unless the results agree.
   *
   * @param mismatch what {@code Arrays.mismatch} said: the first index that differs, or -1
   */
  static void check(String what, int mismatch) {
    if (mismatch >= 0) {
      throw new IllegalStateException(what + " differs from the CPU's at element " + mismatch);
    }
    System.out.println(what + " matches the CPU's.");
  }
}
