package examples;

import com.ibm.cuda.Cuda;
import com.ibm.cuda.CudaBuffer;
import com.ibm.cuda.CudaException;
import com.ibm.cuda.CudaGrid;
import com.ibm.cuda.CudaKernel;
import com.ibm.cuda.CudaModule;
import com.ibm.cuda.CudaStream;
import java.io.IOException;
import java.nio.IntBuffer;
import java.util.Arrays;
import java.util.Random;
import java.util.concurrent.CompletableFuture;

/**
 * Sends data through the GPU in chunks: upload, compute (examples/kernels/pipeline.cu), download.
 * On one stream the three take turns. On two, one chunk's copies overlap another's kernel.
 */
public final class Pipeline {
  private static final int CHUNKS = 16;
  private static final int MULTIPLIER = 1664525;
  private static final int INCREMENT = 1013904223;

  private final CudaKernel advance;
  private final int chunk;
  private final int rounds;
  // Asynchronous copies need pinned memory, which the GPU reads and writes by itself.
  private final IntBuffer input;
  private final IntBuffer output;

  private Pipeline(CudaKernel advance, int[] seeds, int rounds) throws CudaException {
    this.advance = advance;
    this.chunk = seeds.length / CHUNKS;
    this.rounds = rounds;
    long bytes = (long) seeds.length * Integer.BYTES;
    input = Cuda.allocatePinnedHostBuffer(bytes).asIntBuffer().put(seeds);
    output = Cuda.allocatePinnedHostBuffer(bytes).asIntBuffer();
  }

  /** Takes no arguments. */
  public static void main(String[] args) throws CudaException, IOException {
    Demo demo = new Demo();
    int chunk = demo.size(1 << 20, 1 << 9);
    int rounds = demo.size(2000, 10);
    System.out.printf("Pipeline, %d chunks of %d numbers, %d rounds%n", CHUNKS, chunk, rounds);

    int[] seeds = new Random(1).ints((long) CHUNKS * chunk).toArray();
    int[] expected = advanceOnCpu(seeds, rounds);

    try (CudaModule module = demo.load("/pipeline.ptx");
        CudaStream first = new CudaStream(demo.device);
        CudaStream second = new CudaStream(demo.device);
        CudaBuffer memory = new CudaBuffer(demo.device, 2L * chunk * Integer.BYTES)) {
      Pipeline pipeline = new Pipeline(new CudaKernel(module, "advance"), seeds, rounds);
      pipeline.run(memory, first, second); // Once untimed, to warm up the JVM and the driver.
      Demo.check("The warm-up result", Arrays.mismatch(expected, pipeline.takeOutput()));

      demo.time("one stream", () -> pipeline.run(memory, first));
      Demo.check("The one-stream result", Arrays.mismatch(expected, pipeline.takeOutput()));

      demo.time("two streams", () -> pipeline.run(memory, first, second));
      Demo.check("The two-stream result", Arrays.mismatch(expected, pipeline.takeOutput()));
    }
  }

  /** Deals the chunks out to the streams, each of which works in its own part of the memory. */
  private void run(CudaBuffer memory, CudaStream... streams) throws CudaException {
    CudaGrid grid = advance.gridFor(chunk);
    for (int i = 0; i < CHUNKS; i++) {
      int lane = i % streams.length;
      CudaStream stream = streams[lane];
      CudaBuffer data = memory.atOffset((long) lane * chunk * Integer.BYTES);

      // These three calls only queue work. The stream keeps it in order.
      data.copyFromAsync(part(input, i), stream);
      advance.launch(grid.withStream(stream), data, chunk, MULTIPLIER, INCREMENT, rounds);
      data.copyToAsync(part(output, i), stream);
    }
    Arrays.stream(streams).map(CudaStream::whenDone).forEach(CompletableFuture::join);
  }

  private IntBuffer part(IntBuffer whole, int index) {
    return whole.duplicate().limit((index + 1) * chunk).position(index * chunk);
  }

  /** Reads the output and wipes it, so that no run can pass on an earlier one's result. */
  private int[] takeOutput() {
    int[] result = new int[output.capacity()];
    output.clear().get(result);
    output.clear().put(new int[result.length]);
    return result;
  }

  /** Any number of generator steps is itself one multiplication and one addition. */
  private static int[] advanceOnCpu(int[] seeds, int rounds) {
    int factor = 1;
    int offset = 0;
    for (int round = 0; round < rounds; round++) {
      factor *= MULTIPLIER;
      offset = offset * MULTIPLIER + INCREMENT;
    }
    int[] result = new int[seeds.length];
    for (int i = 0; i < seeds.length; i++) {
      result[i] = seeds[i] * factor + offset;
    }
    return result;
  }
}
