package examples;

import com.ibm.cuda.CudaBuffer;
import com.ibm.cuda.CudaCompileOptions;
import com.ibm.cuda.CudaException;
import com.ibm.cuda.CudaGrid;
import com.ibm.cuda.CudaKernel;
import com.ibm.cuda.CudaModule;
import com.ibm.cuda.Dim3;
import java.util.Arrays;
import java.util.Random;

/** Multiplies two matrices with a C++ template that is compiled at run time. Needs NVRTC. */
public final class MatrixProduct {
  private static final int TILE = 16;

  private static final String SOURCE =
      String.join(
          "\n",
          "// Each block computes one tile of c, from tiles of a and b staged in shared memory.",
          "template <int TILE>",
          "__global__ void multiply(float *c, const float *a, const float *b, int n) {",
          "  __shared__ float tileA[TILE][TILE], tileB[TILE][TILE];",
          "  int x = threadIdx.x, column = blockIdx.x * TILE + x;",
          "  int y = threadIdx.y, row = blockIdx.y * TILE + y;",
          "  float sum = 0;",
          "  for (int start = 0; start < n; start += TILE) {",
          "    tileA[y][x] = row < n && start + x < n ? a[row * n + start + x] : 0;",
          "    tileB[y][x] = start + y < n && column < n ? b[(start + y) * n + column] : 0;",
          "    __syncthreads();",
          "    for (int k = 0; k < TILE; k++) sum += tileA[y][k] * tileB[k][x];",
          "    __syncthreads();",
          "  }",
          "  if (row < n && column < n) c[row * n + column] = sum;",
          "}");

  /** The kernel's signature in Java: {@code bind} checks it once, and javac checks each call. */
  interface Multiply {
    void launch(CudaGrid grid, CudaBuffer c, CudaBuffer a, CudaBuffer b, int n)
        throws CudaException;
  }

  private MatrixProduct() {}

  /** Takes no arguments. */
  public static void main(String[] args) throws CudaException {
    Demo demo = new Demo();
    int n = demo.size(1000, 40);
    System.out.printf("Matrix product, %d x %d, in tiles of %d%n", n, n, TILE);

    Random random = new Random(1);
    float[] a = randomMatrix(random, n);
    float[] b = randomMatrix(random, n);
    float[] c = new float[n * n];

    String name = "multiply<" + TILE + ">";
    CudaCompileOptions options = new CudaCompileOptions().instantiate(name);
    long bytes = (long) c.length * Float.BYTES;
    try (CudaModule module = CudaModule.compile(demo.device, SOURCE, options);
        CudaBuffer deviceA = new CudaBuffer(demo.device, bytes);
        CudaBuffer deviceB = new CudaBuffer(demo.device, bytes);
        CudaBuffer deviceC = new CudaBuffer(demo.device, bytes)) {
      Multiply multiply = new CudaKernel(module, name).bind(Multiply.class);
      int tiles = (n + TILE - 1) / TILE;
      CudaGrid grid = new CudaGrid(new Dim3(tiles, tiles), new Dim3(TILE, TILE));

      deviceA.copyFrom(a);
      deviceB.copyFrom(b);
      demo.time("kernel", () -> multiply.launch(grid, deviceC, deviceA, deviceB, n));
      deviceC.copyTo(c);
    }

    float[] expected = new float[c.length];
    demo.time("CPU, one thread", () -> multiplyOnCpu(expected, a, b, n));
    Demo.check("The product", Arrays.mismatch(expected, c));
  }

  /** Small whole numbers, whose sums a float holds exactly however they are rounded. */
  private static float[] randomMatrix(Random random, int n) {
    float[] matrix = new float[n * n];
    for (int i = 0; i < matrix.length; i++) {
      matrix[i] = random.nextInt(10);
    }
    return matrix;
  }

  private static void multiplyOnCpu(float[] c, float[] a, float[] b, int n) {
    for (int row = 0; row < n; row++) {
      for (int k = 0; k < n; k++) {
        for (int column = 0; column < n; column++) {
          c[row * n + column] += a[row * n + k] * b[k * n + column];
        }
      }
    }
  }
}
