package examples;

import com.ibm.cuda.CudaBuffer;
import com.ibm.cuda.CudaException;
import com.ibm.cuda.CudaGrid;
import com.ibm.cuda.CudaKernel;
import com.ibm.cuda.CudaModule;
import java.util.Arrays;
import java.util.Random;

/** Adds up an array with warp shuffles, from source that is compiled at run time. Needs NVRTC. */
public final class Reduction {
  private static final String SOURCE =
      String.join(
          "\n",
          "namespace reduce {",
          "// The 32 threads of a warp add their values, register to register. Lane 0 gets the"
              + " sum.",
          "__device__ long long warpSum(long long value) {",
          "  for (int distance = 16; distance > 0; distance /= 2)",
          "    value += __shfl_down_sync(0xffffffff, value, distance);",
          "  return value;",
          "}",
          "",
          "__global__ void sum(unsigned long long *total, const int *values, int n) {",
          "  long long mine = 0;",
          "  int threads = gridDim.x * blockDim.x;",
          "  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += threads)",
          "    mine += values[i];",
          "  mine = warpSum(mine);",
          "  if (threadIdx.x % 32 == 0) atomicAdd(total, (unsigned long long) mine);",
          "}",
          "}");

  private Reduction() {}

  /** Takes no arguments. */
  public static void main(String[] args) throws CudaException {
    Demo demo = new Demo();
    int n = demo.size(20_000_000, 20_000);
    System.out.printf("Reduction, %d numbers%n", n);

    int[] values = new Random(1).ints(n).toArray();
    long[] total = new long[1];
    try (CudaModule module = CudaModule.compile(demo.device, SOURCE);
        CudaBuffer deviceValues = new CudaBuffer(demo.device, (long) n * Integer.BYTES);
        CudaBuffer deviceTotal = new CudaBuffer(demo.device, Long.BYTES)) {
      CudaKernel sum = new CudaKernel(module, "reduce::sum");
      // As many blocks as the device runs at once; each thread takes its share of the array.
      CudaGrid grid = new CudaGrid(sum.getMaxResidentBlocks(256, 0), 256);

      demo.time("upload", () -> deviceValues.copyFrom(values));
      deviceTotal.fillByte((byte) 0, Long.BYTES);
      demo.time("kernel", () -> sum.launch(grid, deviceTotal, deviceValues, n));
      deviceTotal.copyTo(total);
    }

    long[] expected = new long[1];
    demo.time("CPU, one thread", () -> expected[0] = Arrays.stream(values).asLongStream().sum());
    Demo.check("The sum, " + total[0] + ",", Arrays.mismatch(expected, total));
  }
}
