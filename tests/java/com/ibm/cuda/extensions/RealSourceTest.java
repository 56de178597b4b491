package com.ibm.cuda.extensions;

import static com.ibm.cuda.support.CudaAssertions.assertCode;
import static com.ibm.cuda.support.CudaAssertions.assertMentions;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import com.ibm.cuda.CudaCompileOptions;
import com.ibm.cuda.CudaDevice;
import com.ibm.cuda.CudaException;
import com.ibm.cuda.CudaModule;
import com.ibm.cuda.support.NeedsGpu;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Sources as they are written for nvcc. */
class RealSourceTest extends ExtensionTest {
  @TempDir Path folder;

  private final CudaCompileOptions options = new CudaCompileOptions();

  @Test
  void theHeadersOfCWorkInBothSpellings() throws CudaException {
    String source =
        including("assert.h float.h inttypes.h limits.h math.h stdarg.h stdbool.h stddef.h")
            + including("stdint.h stdio.h stdlib.h string.h time.h sys/types.h cassert cfloat")
            + including("climits cmath cstddef cstdint cstdio cstdlib cstring ctime algorithm")
            + "using namespace std;\n"
            + "static_assert(sizeof(std::uint64_t) == 8 && INT16_MAX == 32767, \"\");\n"
            + "static_assert(DBL_MAX < INFINITY && NAN != NAN && FLT_EPSILON < 1e-6, \"\");\n"
            + "static_assert(offsetof(float2, y) == 4, \"\");\n"
            + Nvrtc.answering(
                "(int)M_PI + std::sqrt(*out + 16) + std::max(1, 20) + strlen(\"abc\")"
                    + " + std::fmax(100.f, 1.0) + strcmp(\"a\", \"a\")");
    assertEquals(3 + 4 + 20 + 3 + 100, answer(source));
  }

  @Test
  @Tag("slow")
  void theHeadersOfCppWorkBesideTheToolkits() throws Exception {
    Nvrtc.assumeToolkit();
    String source =
        including("stdint.h limits type_traits utility tuple array functional iterator complex")
            + including("optional ratio atomic memory iostream cuda_runtime.h cuda_fp16.h")
            + including("cuda/std/limits cuda/std/cstdint cub/cub.cuh")
            + "static_assert(std::is_same_v<int64_t, cuda::std::int64_t>);\n"
            + "static_assert(sizeof(cub::BlockReduce<int, 64>::TempStorage) > 0);\n"
            + Nvrtc.answering(
                "std::numeric_limits<uint8_t>::max() + std::get<1>(std::make_tuple(1, 2))"
                    + " + std::array<int, 2>{3, 4}[1] + std::complex<float>(5, 6).imag()");
    assertEquals(255 + 2 + 4 + 6, answer(source));
  }

  @Test
  @Tag("slow")
  void thrustsSequentialAlgorithmsWork() throws Exception {
    Nvrtc.assumeToolkit();
    String source =
        including("thrust/count.h thrust/execution_policy.h thrust/reduce.h thrust/sort.h")
            + including("thrust/binary_search.h thrust/extrema.h thrust/scan.h")
            + "__device__ int f(int x) { int v[] = {5, x + 6, 5};"
            + " return 100 * thrust::count(thrust::seq, v, v + 3, 5)"
            + " + thrust::reduce(thrust::seq, v, v + 3); }\n"
            + Nvrtc.answering("f(*out)");
    assertEquals(216, answer(source));
  }

  @Test
  void whatNvccIncludesByItselfNeedsNoInclude() throws CudaException {
    assertEquals(
        3 + 2 + 4, answer(Nvrtc.answering("(int)M_PI + std::min(2, 3) + sizeof(uint32_t)")));
    assertEquals(8, answer("typedef long int64_t;\n" + Nvrtc.answering("sizeof(int64_t)")));
  }

  @Test
  void aProgramsOwnHeaderComesBeforeTheStandardOne() throws Exception {
    Files.writeString(folder.resolve("stdint.h"), "#define OWN 1\n");
    Files.createDirectory(folder.resolve("lib"));
    Files.writeString(folder.resolve("lib/all.h"), "#include \"math.h\"\n");
    Files.writeString(folder.resolve("lib/math.h"), "#include <math.h>\n#define PI M_PI\n");
    options.addIncludeDirectory(folder).addHeader("float.h", "#define GIVEN 10\n");
    assertEquals(
        14, answer(including("stdint.h lib/all.h float.h") + Nvrtc.answering("OWN + GIVEN + PI")));
  }

  @Test
  void helpersNeedNoAnnotationAndUnusedHostFunctionsAreDropped() throws CudaException {
    String source = "inline int twice(int n) { return 2 * n; }\n" + Nvrtc.answering("twice(4)");
    assertEquals(8, answer(source));
    assertEquals(8, answer(source + "__host__ int other() { return 1; }\n"));
    assertEquals(8, answer(source + "void start(int *out) { answer<<<1, 1>>>(out); }\n"));
    options.addFlag("-default-device");
    assertEquals(8, answer(source));
  }

  @Test
  void linesMayEndInACarriageReturn() throws Exception {
    Files.writeString(folder.resolve("a.h"), "// a\r#include \"b.h\"\r#define A \\\r 1\r");
    Files.writeString(folder.resolve("b.h"), "// b\r#define B 20\r");
    options.addIncludeDirectory(folder).addHeader("c.h", "// c\r#define C 300\r");
    String source = "// first\r#include <a.h>\r#include <c.h>\r" + Nvrtc.answering("A + B + C");
    assertEquals(321, answer(source));
    Files.writeString(folder.resolve("b.h"), "// b\r#define B 40\r");
    assertEquals(341, answer(source));
    assertMentions(failure("\r\r#error here\r"), "source.cu(3)");
  }

  @Test
  void templatesAreFoundAsPeopleSpellThem() throws CudaException {
    String source =
        "#include <stdint.h>\n"
            + "template <class T, long N> __global__ void k(int *out) { *out = sizeof(T) + N; }\n"
            + "template __global__ void k<unsigned, 256>(int *);\n"
            + "template __global__ void k<const uint64_t *, -3>(int *);\n"
            + "template <size_t N, char C> __global__ void tile(int *out) { *out = N + C; }\n"
            + "template __global__ void tile<16, 'A'>(int *);\n";
    CudaModule module = own(CudaModule.compile(device, source));
    assertEquals(260, resultOf(module, "k<unsigned, 256L>"));
    assertEquals(260, resultOf(module, "k<uint32_t, 0x100>(int *)"));
    assertEquals(5, resultOf(module, "k<const uint64_t *, -3>"));
    assertEquals(81, resultOf(module, "tile<16u, 'A'>"));
    assertCode(-500, () -> module.getFunction("k<int, 256>"));
  }

  @Test
  void anErrorSaysWhatToDo() {
    String kernel = Nvrtc.answering(1);
    for (String host :
        new String[] {
          "void start(int *out) { answer<<<1, 1>>>(out); cudaDeviceSynchronize(); }",
          "int main() { int *p; cudaMallocManaged(&p, 4); answer<<<1, 1>>>(p); }",
          "#include <iostream>\nint main() { std::cout << 1; }"
        }) {
      assertMentions(failure(kernel + host), "device code only", "nvcc -ptx");
    }
    assertMentions(failure("#include <unistd.h>\n"), "unistd.h", "addIncludeDirectory");
    String plain = failure(Nvrtc.answering("undeclared")).getMessage();
    assertFalse(plain.contains("image") || plain.contains("nvcc"), plain);
    options.addFlag("-dlto");
    assertMentions(failure(kernel), "-dlto");
  }

  @Test
  void warningsCanBeReadAlsoFromTheCache() throws CudaException {
    String source = "#warning take care\n" + Nvrtc.answering(random.nextInt());
    for (int round = 0; round < 2; round++) {
      assertMentions(own(CudaModule.compile(device, source)).getCompileLog(), "take care");
    }
    assertEquals("", own(CudaModule.compile(device, Nvrtc.answering(1))).getCompileLog());
  }

  @Test
  @NeedsGpu
  void aKernelLaunchesAKernel() throws Exception {
    assumeTrue(Files.exists(Nvrtc.file().resolveSibling("libcudadevrt.a")), "no device runtime");
    String source =
        "__global__ void child(int *out) { *out = 41; }\n"
            + "__global__ void answer(int *out) { child<<<1, 1>>>(out); }\n";
    for (int round = 0; round < 2; round++) {
      assertEquals(41, answer(source));
    }
  }

  @Test
  @NeedsGpu
  void instructionsOfTheExactArchitectureNeedNoFlag() throws CudaException {
    assumeTrue(device.getAttribute(CudaDevice.ATTRIBUTE_COMPUTE_CAPABILITY) == 90, "not Hopper");
    String unused = "__global__ void k() { asm volatile(\"wgmma.fence.sync.aligned;\"); }\n";
    assertEquals(1, answer(unused + Nvrtc.answering(1)));
  }

  private static String including(String names) {
    return names.replaceAll("(\\S+) ?", "#include <$1>\n");
  }

  private int answer(String source) throws CudaException {
    try (CudaModule module = CudaModule.compile(device, source, options)) {
      return resultOf(module, "answer");
    }
  }

  private CudaException failure(String source) {
    return assertCode(Nvrtc.COMPILE_ERROR, () -> CudaModule.compile(device, source, options));
  }
}
