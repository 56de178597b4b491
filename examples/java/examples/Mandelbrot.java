package examples;

import com.ibm.cuda.CudaBuffer;
import com.ibm.cuda.CudaException;
import com.ibm.cuda.CudaGrid;
import com.ibm.cuda.CudaKernel;
import com.ibm.cuda.CudaModule;
import com.ibm.cuda.Dim3;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Arrays;

/** Renders the Mandelbrot set with a PTX kernel (examples/kernels/mandelbrot.cu). */
public final class Mandelbrot {
  private static final float LEFT = -2.2f;
  private static final float TOP = 1.2f;
  private static final float SPAN = 3.2f;

  private Mandelbrot() {}

  /** Writes the picture to the file named by the first argument, or to mandelbrot.png. */
  public static void main(String[] args) throws CudaException, IOException {
    Path file = Path.of(args.length > 0 ? args[0] : "mandelbrot.png");
    Demo demo = new Demo();
    int width = demo.size(1600, 320);
    int height = width * 3 / 4;
    int limit = demo.size(400, 48);
    float pixel = SPAN / width;
    System.out.printf("Mandelbrot set, %d x %d pixels, up to %d steps%n", width, height, limit);

    int[] steps = new int[width * height];
    try (CudaModule module = demo.load("/mandelbrot.ptx");
        CudaBuffer image = new CudaBuffer(demo.device, (long) steps.length * Integer.BYTES)) {
      CudaKernel kernel = new CudaKernel(module, "mandelbrot");
      // A thread for each pixel, in blocks of 16 x 16.
      Dim3 blocks = new Dim3((width + 15) / 16, (height + 15) / 16);
      CudaGrid grid = new CudaGrid(blocks, new Dim3(16, 16));

      demo.time("kernel", () -> kernel.launch(grid, image, width, height, LEFT, TOP, pixel, limit));
      demo.time("download", () -> image.copyTo(steps));
    }

    int[] expected = new int[steps.length];
    demo.time("CPU, one thread", () -> renderOnCpu(expected, width, pixel, limit));
    Demo.check("The picture", Arrays.mismatch(expected, steps));

    Png.write(file, Arrays.stream(steps).map(step -> colour(step, limit)).toArray(), width);
    System.out.println("Wrote " + file.toAbsolutePath());
  }

  private static void renderOnCpu(int[] steps, int width, float pixel, int limit) {
    for (int i = 0; i < steps.length; i++) {
      int row = i / width;
      int column = i % width;
      steps[i] = escape(LEFT + column * pixel, TOP - row * pixel, limit);
    }
  }

  /** The kernel's loop in Java. */
  private static int escape(float cx, float cy, int limit) {
    float x = 0;
    float y = 0;
    int step = 0;
    for (; step < limit && x * x + y * y <= 4; step++) {
      float nextX = x * x - y * y + cx;
      y = (x + x) * y + cy;
      x = nextX;
    }
    return step;
  }

  /** Black inside the set; outside, from deep blue far away to gold at the edge. */
  private static int colour(int step, int limit) {
    if (step == limit) {
      return 0;
    }
    double near = Math.log1p(step) / Math.log1p(limit);
    int red = (int) (255 * Math.min(1, 1.8 * Math.pow(near, 3)));
    int green = (int) (225 * Math.min(1, 1.4 * near * near));
    int blue = (int) (40 + 180 * Math.sin(Math.PI * near));
    return red << 16 | green << 8 | blue;
  }
}
