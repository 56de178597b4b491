package com.ibm.cuda.extensions;

import static com.ibm.cuda.support.CudaAssertions.assertMentions;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertNotEquals;

import com.ibm.cuda.support.Backend;
import com.ibm.cuda.support.Jvm;
import com.ibm.cuda.support.NeedsEmulator;
import examples.BitonicSort;
import examples.Decode;
import examples.HeatDiffusion;
import examples.Mandelbrot;
import examples.MatrixProduct;
import examples.Pipeline;
import examples.Reduction;
import java.io.ByteArrayOutputStream;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.zip.CRC32;
import java.util.zip.InflaterOutputStream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Runs each example as a user would. */
@Tag("slow")
class ExamplesTest {
  private static final String MATCH = "matches the CPU";

  @TempDir Path folder;

  @Test
  void mandelbrotWritesAPicture() throws Exception {
    Path file = folder.resolve("set.png");
    assertMentions(run(Mandelbrot.class, file.toString()), "kernel", file);

    ByteBuffer png = ByteBuffer.wrap(Files.readAllBytes(file));
    assertEquals(0x89504E470D0A1A0AL, png.getLong());
    ByteBuffer header = ByteBuffer.wrap(nextChunk(png, "IHDR"));
    int width = header.getInt();
    int height = header.getInt();
    ByteArrayOutputStream rows = new ByteArrayOutputStream();
    try (InflaterOutputStream inflater = new InflaterOutputStream(rows)) {
      inflater.write(nextChunk(png, "IDAT"));
    }
    assertEquals(height * (1 + 3 * width), rows.size());
    assertEquals(0, nextChunk(png, "IEND").length);
    assertFalse(png.hasRemaining());
  }

  @Test
  void heatDiffusionTimesThreeWays() throws Exception {
    assertMentions(run(HeatDiffusion.class), "plain result", "batched result", "replayed result");
  }

  @Test
  void pipelineTimesOneStreamAndTwo() throws Exception {
    assertMentions(run(Pipeline.class), "one stream", "two streams");
  }

  @Test
  void matrixProductRuns() throws Exception {
    assertMentions(run(MatrixProduct.class), "product " + MATCH);
  }

  @Test
  void reductionRuns() throws Exception {
    assertMentions(run(Reduction.class), "the sum");
  }

  @Test
  void bitonicSortSorts() throws Exception {
    assertMentions(run(BitonicSort.class), "order " + MATCH);
  }

  @Test
  void decodeChoosesTheLikeliestTokens() throws Exception {
    assertMentions(run(Decode.class), "tokens " + MATCH);
  }

  @NeedsEmulator
  @ParameterizedTest
  @ValueSource(
      classes = {
        Mandelbrot.class,
        HeatDiffusion.class,
        Pipeline.class,
        MatrixProduct.class,
        Reduction.class,
        BitonicSort.class,
        Decode.class
      })
  void anExampleFailsWhenItsKernelDoesNothing(Class<?> example) throws Exception {
    String picture = folder.resolve("set.png").toString();
    // The setting leaves the kernels of graphs alone.
    Jvm.Result result =
        Jvm.mainClass(example, picture)
            .options("-Dferrocuda.queue=false")
            .onEmulator("IDLE_LAUNCH=1")
            .run();
    assertNotEquals(0, result.exitCode, result.output);
    assertMentions(result.output, "differs from the CPU");
  }

  private static String run(Class<?> example, String... arguments) throws Exception {
    String output = Jvm.mainClass(example, arguments).succeeds();
    System.out.print(output);
    assertMentions(output, Backend.device().getName(), " ms", MATCH);
    assertEquals(Backend.isEmulator(), output.contains("not a GPU"), output);
    return output;
  }

  private static byte[] nextChunk(ByteBuffer png, String type) {
    byte[] chunk = new byte[type.length() + png.getInt()];
    png.get(chunk);
    CRC32 checksum = new CRC32();
    checksum.update(chunk);
    assertEquals((int) checksum.getValue(), png.getInt(), "checksum of " + type);
    assertEquals(type, new String(chunk, 0, type.length(), UTF_8));
    return Arrays.copyOfRange(chunk, type.length(), chunk.length);
  }
}
