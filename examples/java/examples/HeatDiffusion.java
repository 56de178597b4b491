package examples;

import com.ibm.cuda.CudaBatch;
import com.ibm.cuda.CudaBuffer;
import com.ibm.cuda.CudaException;
import com.ibm.cuda.CudaGraph;
import com.ibm.cuda.CudaGrid;
import com.ibm.cuda.CudaKernel;
import com.ibm.cuda.CudaModule;
import com.ibm.cuda.CudaStream;
import com.ibm.cuda.Dim3;
import java.io.IOException;
import java.util.Arrays;

/**
 * Spreads heat over a plate in thousands of short kernels (examples/kernels/heat_diffusion.cu).
 * Launching costs more than computing here, so the same loop runs three ways: plainly, in a batch,
 * and replayed from a graph.
 */
public final class HeatDiffusion {
  /** The steps that one replay of the graph takes; even, so that the result ends in the plate. */
  private static final int STEPS_IN_GRAPH = 50;

  private HeatDiffusion() {}

  /** Takes no arguments. */
  @SuppressWarnings("try") // A batch works by being open: the loop never names it.
  public static void main(String[] args) throws CudaException, IOException {
    Demo demo = new Demo();
    int side = demo.size(128, 16);
    int steps = demo.size(4000, 100);
    System.out.printf("Heat diffusion, %d x %d cells, %d steps%n", side, side, steps);

    // The plate is at 20 degrees, and its top edge is held at 100.
    float[] start = new float[side * side];
    Arrays.fill(start, 20);
    Arrays.fill(start, 0, side, 100);
    float[] expected = diffuseOnCpu(start, side, steps);

    long bytes = (long) start.length * Float.BYTES;
    try (CudaModule module = demo.load("/heat_diffusion.ptx");
        CudaStream stream = new CudaStream(demo.device);
        CudaBuffer plate = new CudaBuffer(demo.device, bytes);
        CudaBuffer scratch = new CudaBuffer(demo.device, bytes)) {
      CudaKernel diffuse = new CudaKernel(module, "diffuse");
      CudaGrid grid = new CudaGrid(new Dim3(side / 16, side / 16), new Dim3(16, 16), stream);
      Loop loop =
          count -> {
            for (int step = 0; step < count; step += 2) {
              diffuse.launch(grid, scratch, plate, side);
              diffuse.launch(grid, plate, scratch, side);
            }
          };
      Trial trial =
          (label, work) -> {
            plate.copyFrom(start);
            work.run(); // Once untimed, to warm up the JVM and the driver.
            plate.copyFrom(start);
            demo.time(label, work);
            float[] result = new float[start.length];
            plate.copyTo(result);
            Demo.check("The " + label + " result", Arrays.mismatch(expected, result));
          };

      trial.run("plain", () -> loop.run(steps));

      trial.run(
          "batched",
          () -> {
            try (CudaBatch batch = stream.batch()) {
              loop.run(steps);
            }
          });

      try (CudaGraph graph = stream.record(() -> loop.run(STEPS_IN_GRAPH))) {
        trial.run(
            "replayed",
            () -> {
              for (int step = 0; step < steps; step += STEPS_IN_GRAPH) {
                graph.launch(stream);
              }
            });
      }
    }
  }

  /** Launches a number of time steps. */
  private interface Loop {
    void run(int count) throws CudaException;
  }

  /** Times one way to run the whole simulation, and checks its result. */
  private interface Trial {
    void run(String label, Demo.Work work) throws CudaException;
  }

  private static float[] diffuseOnCpu(float[] start, int side, int steps) {
    float[] now = start.clone();
    float[] next = start.clone();
    for (int step = 0; step < steps; step++) {
      for (int y = 1; y < side - 1; y++) {
        for (int i = y * side + 1; i < (y + 1) * side - 1; i++) {
          next[i] = (now[i - 1] + now[i + 1] + now[i - side] + now[i + side]) * 0.25f;
        }
      }
      float[] previous = now;
      now = next;
      next = previous;
    }
    return now;
  }
}
