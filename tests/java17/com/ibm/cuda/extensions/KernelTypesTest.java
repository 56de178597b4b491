package com.ibm.cuda.extensions;

import static com.ibm.cuda.support.CudaAssertions.assertMentions;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;

import com.ibm.cuda.CudaArray;
import com.ibm.cuda.CudaBuffer;
import com.ibm.cuda.CudaException;
import com.ibm.cuda.CudaGrid;
import com.ibm.cuda.CudaKernel;
import com.ibm.cuda.CudaModule;
import com.ibm.cuda.CudaStream;
import com.ibm.cuda.CudaStruct;
import java.util.Arrays;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** Arguments are checked against the C++ types of a kernel that has been compiled from source. */
class KernelTypesTest extends ExtensionTest {
  private static final String SOURCE =
      """
      #include <cuda_bf16.h>
      #include <cuda_fp16.h>
      struct Body { int id; float2 at; float *extra; };
      struct Pair { float a; int b; };
      struct Size { int width, height; };
      struct Tail { double x; int n; char last; };
      struct Wrapped { const float *pointer; };
      struct Small { __half scale; short cells[3]; };
      struct Tagged { char tag; union { int i; float f; } as; float4 v; };
      struct Flags { unsigned low : 4; unsigned high : 28; };
      extern "C" {
      __global__ void body(double *out, Body b) {
        out[0] = b.id; out[1] = b.at.x; out[2] = b.at.y; out[3] = !b.extra;
      }
      __global__ void pair(double *out, Pair p) {
        out[0] = p.a; out[1] = p.b;
      }
      __global__ void size(double *out, Size s) {
        out[0] = s.width; out[1] = s.height;
      }
      __global__ void tail(double *out, Tail t) {
        out[0] = t.x; out[1] = t.n; out[2] = t.last;
      }
      __global__ void wrapped(double *out, Wrapped w) {
        out[0] = *w.pointer;
      }
      __global__ void small(double *out, Small s) {
        out[0] = __half2float(s.scale); out[1] = s.cells[2];
      }
      __global__ void tagged(double *out, Tagged t) {
        out[0] = t.tag; out[1] = t.as.i; out[2] = t.v.w;
      }
      __global__ void flags(double *out, Flags f) {
        out[0] = f.low; out[1] = f.high;
      }
      __global__ void vector(double *out, float4 v) {
        out[0] = v.x; out[1] = v.w;
      }
      __global__ void integers(double *out, int i, size_t n, char c) {
        out[0] = i; out[1] = n;
      }
      __global__ void halves(double *out, __half h, __nv_bfloat16 b) {
        out[0] = __half2float(h); out[1] = __bfloat162float(b);
      }
      __global__ void pointers(double *out, const float2 *x, void *any, Pair *mixed) {
        out[0] = x ? x->y : -1;
      }
      }
      __global__ void saxpy(float *y, const float *__restrict__ x, float a, int n) {}
      """;

  record Float2(float x, float y) {}

  record Body(int id, Float2 at, CudaBuffer extra) {}

  record FlatBody(int id, float x, float y, CudaBuffer extra) {}

  record PaddedBody(int id, int padding, Float2 at, CudaBuffer extra) {}

  record ShiftedBody(int padding, int id, Float2 at, CudaBuffer extra) {}

  record PackedBody(int id, long at, CudaBuffer extra) {}

  record Pair(float a, int b) {}

  record Swapped(int b, float a) {}

  record Wide(double a, int b) {}

  record Size(int width, int height) {}

  record Turned(int height, int width) {}

  record Shortened(double x, int n) {}

  record Rectangle(float x, float y, float w, float h) {}

  record Quaternion(float w, float x, float y, float z) {}

  private CudaModule module;
  private CudaBuffer out;

  @BeforeEach
  void compile() throws CudaException {
    module = own(CudaModule.compile(device, SOURCE));
    out = buffer(4 * Double.BYTES);
  }

  private double[] run(String kernel, Object... rest) throws CudaException {
    double[] results = new double[4];
    out.copyFrom(results);
    new CudaKernel(module, kernel)
        .launch(ONE_THREAD, Stream.concat(Stream.of(out), Arrays.stream(rest)).toArray());
    out.copyTo(results);
    return results;
  }

  private static void assertGives(double[] results, double... expected) {
    assertArrayEquals(Arrays.copyOf(expected, results.length), results);
  }

  private IllegalArgumentException refusal(String kernel, Object... rest) {
    return assertThrows(IllegalArgumentException.class, () -> run(kernel, rest));
  }

  private static CudaStruct struct(Object... fields) {
    CudaStruct.Builder builder = CudaStruct.builder();
    Arrays.stream(fields).forEach(builder::add);
    return builder.build();
  }

  @Test
  void nestedFlatAndPaddedRecordsGetTheKernelsOffsets() throws Exception {
    Float2 at = new Float2(2, 3);
    long bits = (long) Float.floatToIntBits(3) << 32 | Float.floatToIntBits(2);
    for (Object body :
        new Object[] {
          new Body(1, at, null),
          new FlatBody(1, 2, 3, null),
          new PaddedBody(1, 99, at, null),
          new PackedBody(1, bits, null),
          struct(1, new float[] {2, 3}, null)
        }) {
      assertGives(run("body", body), 1, 2, 3, 1);
    }
    assertGives(run("body", new Body(1, at, out)), 1, 2, 3, 0);
  }

  @Test
  void aWrongFieldIsRefusedByName() throws Exception {
    assertGives(run("pair", new Pair(1.5f, 2)), 1.5, 2);
    assertMentions(refusal("pair", new Swapped(2, 1.5f)), "field a of argument 2 (p", "a float");
    assertMentions(refusal("pair", new Wide(1.5, 2)), "field a", "a double, 1.5");
    assertMentions(refusal("tail", new Shortened(1, 2)), "field last", "missing");
    assertMentions(refusal("pair", struct(1f, 2, 3)), "more values", "an int, 3");
    assertMentions(refusal("body", struct(1, 2f, 3, null)), "field at.y");
    assertMentions(refusal("small", struct(1f, new int[] {1, 2, 70_000})), "field cells[2]");
  }

  @Test
  void theStructsOwnNamesInAnotherOrderAreRefused() throws Exception {
    for (int round = 0; round < 2; round++) {
      assertGives(run("size", new Size(4, 3)), 4, 3);
      assertMentions(refusal("size", new Turned(3, 4)), "another order", "height", "width");
    }
    assertMentions(refusal("body", new ShiftedBody(0, 1, new Float2(2, 3), null)), "padding");
    assertMentions(refusal("vector", new Quaternion(1, 2, 3, 4)), "another order");
    assertGives(run("vector", new Rectangle(1, 2, 3, 4)), 1, 4);
  }

  @Test
  void aSmallStructTakesAnIntegersBitsOrTheOneValueThatItWraps() throws Exception {
    assertGives(run("pair", 7L << 32 | Float.floatToIntBits(1.5f)), 1.5, 7);
    refusal("pair", 1.5);
    refusal("pair", out);
    CudaBuffer floats = buffer(4);
    floats.copyFrom(new float[] {8});
    assertGives(run("wrapped", floats), 8);
  }

  @Test
  void unionsAndBitFieldsGoBySize() throws Exception {
    float[] vector = {1, 2, 3, 4};
    assertGives(run("tagged", struct((byte) 5, 6, vector)), 5, 6, 4);
    assertGives(run("tagged", struct((byte) 5, struct((short) 6, (short) 0), vector)), 5, 6, 4);
    refusal("tagged", struct((byte) 5, 6.0, vector));
    assertGives(run("flags", struct(0x32)), 2, 3);
    assertMentions(refusal("flags", struct(1, 2)), "a struct of 8 bytes");
  }

  @Test
  void integersMustBeInRange() throws Exception {
    assertGives(run("integers", -5L, 7, 200), -5, 7);
    assertGives(run("integers", (short) -5, -1L, -100), -5, 0x1p64);
    assertMentions(refusal("integers", 3_000_000_000L, 1, 1), "(i, ", "2147483647");
    assertMentions(refusal("integers", 1, -1, 1), "(n, ", "from 0");
    refusal("integers", 1, 1, 256);
  }

  @Test
  void halvesTakeAFloatOrTheirBits() throws Exception {
    assertGives(run("halves", 2.5f, -3f), 2.5, -3);
    assertGives(run("halves", (short) 0x3c00, (char) 0x4000), 1, 2);
    assertGives(run("small", struct(0.5f, new short[] {1, 2, 3})), 0.5, 3);
    refusal("halves", 2, 1f);
    refusal("halves", 1f, 2.0);
  }

  @Test
  void anArrayMustMatchWhatThePointerPointsTo() throws Exception {
    CudaStream stream = stream();
    CudaArray<float[]> floats = own(stream.upload(new float[] {1, 2}));
    CudaArray<int[]> ints = own(stream.upload(new int[] {1, 2}));
    assertGives(run("pointers", floats, ints, ints.asBuffer()), 2);
    assertGives(run("pointers", 0, 1024L, null), -1);
    assertMentions(
        refusal("pointers", ints, null, null), "a CudaArray<float[]>", "is a CudaArray<int[]>");
    refusal("pointers", floats, null, floats);
    assertMentions(refusal("pointers", 1024, null, null), "(x, ", "an int, 1024");
  }

  interface Move {
    void launch(CudaGrid grid, CudaBuffer out, Body body) throws CudaException;
  }

  interface Resize {
    void launch(CudaGrid grid, CudaBuffer out, Turned size) throws CudaException;
  }

  @Test
  void bindChecksFieldsToo() throws Exception {
    new CudaKernel(module, "body").bind(Move.class);
    assertRefused(
        () -> new CudaKernel(module, "pair").bind(Move.class),
        () -> new CudaKernel(module, "size").bind(Resize.class));
  }

  @Test
  void aKernelIsShownAsItWasDeclared() throws Exception {
    assertEquals(
        "saxpy(float *y, const float *x, float a, int n)",
        new CudaKernel(module, "saxpy").toString());
  }
}
