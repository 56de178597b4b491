package examples;

import com.ibm.cuda.CudaBuffer;
import com.ibm.cuda.CudaDevice;
import com.ibm.cuda.CudaException;
import com.ibm.cuda.CudaGrid;
import com.ibm.cuda.CudaKernel;
import com.ibm.cuda.CudaModule;
import java.io.IOException;
import java.util.Arrays;
import java.util.SplittableRandom;

/**
 * Sorts ints with a bitonic network (examples/kernels/bitonic_sort.cu). Each pass over the data is
 * one short launch, and 2^20 values take 210 of them.
 */
public final class BitonicSort {
  private static final int BLOCK = 256;

  private final CudaDevice device;
  private final CudaKernel orderPairs;

  /** The module is bitonic_sort.ptx, loaded on the device. */
  public BitonicSort(CudaDevice device, CudaModule module) throws CudaException {
    this.device = device;
    this.orderPairs = new CudaKernel(module, "order_pairs");
  }

  /** Takes no arguments. */
  public static void main(String[] args) throws CudaException, IOException {
    Demo demo = new Demo();
    int[] values = new SplittableRandom(1).ints(demo.size(1 << 20, 1 << 10)).toArray();
    System.out.printf("Bitonic sort of %d ints%n", values.length);

    int[] sorted = new int[values.length];
    try (CudaModule module = demo.load("/bitonic_sort.ptx")) {
      BitonicSort sorter = new BitonicSort(demo.device, module);
      demo.time("first sort", () -> sorter.sort(values, sorted));
      demo.time("second sort", () -> sorter.sort(values, sorted));
    }
    Arrays.sort(values);
    Demo.check("The order", Arrays.mismatch(values, sorted));
  }

  /** Writes the values, whose number must be a power of two, to {@code sorted} in rising order. */
  public void sort(int[] values, int[] sorted) throws CudaException {
    int count = values.length;
    if (Integer.bitCount(count) != 1) {
      throw new IllegalArgumentException(count + " is not a power of two");
    }
    CudaGrid grid = new CudaGrid((count / 2 + BLOCK - 1) / BLOCK, BLOCK);
    try (CudaBuffer buffer = new CudaBuffer(device, (long) count * Integer.BYTES)) {
      buffer.copyFrom(values);
      for (long size = 2; size <= count; size *= 2) {
        for (int distance = (int) size / 2; distance > 0; distance /= 2) {
          orderPairs.launch(grid, buffer, count, (int) size, distance);
        }
      }
      buffer.copyTo(sorted);
    }
  }
}
