package com.ibm.cuda.extensions;

import static com.ibm.cuda.support.CudaAssertions.assertCode;
import static com.ibm.cuda.support.CudaAssertions.assertMentions;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;

import com.ibm.cuda.CudaCompileOptions;
import com.ibm.cuda.CudaException;
import com.ibm.cuda.CudaModule;
import com.ibm.cuda.support.OwnJvm;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.function.IntFunction;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** A source that is too much for NVRTC gives an exception, and the next one compiles. */
class CompileLimitsTest extends ExtensionTest {
  private static final int MILLION = 1_000_000;
  private static final String DEEP = nest("(", "1", ")", MILLION);

  @TempDir Path folder;

  private final CudaCompileOptions options = new CudaCompileOptions();

  @ParameterizedTest(name = "{0}x{1}")
  @CsvSource({"(, )", "{;, }", "out[, ]", "[&]{, }()"})
  void plainlyNestedBracketsAreRefusedAtOnce(String opening, String closing) {
    String body = nest(opening, "x", closing, MILLION);
    assertPastLimit(
        "\n__global__ void k(int *out, int x) {" + body + ";}", "10000 levels", "source.cu(2)");
  }

  @Test
  void soAreThoseInAHeaderOrOnContinuedLines() {
    assertPastLimit("int x = " + "(\\\n".repeat(MILLION), "brackets");
    options.addHeader("memory.h", "int x = " + DEEP + ";");
    assertPastLimit("#include <memory.h>\n", "memory.h(1)");
  }

  @Test
  @Tag("slow")
  void otherNestingRunsOutOfStack() throws Exception {
    Path file = Files.writeString(folder.resolve("file.h"), "int x = " + DEEP + ";");
    String recursing = nest("(", "A<N + 1>::v", ")", 9000);
    for (String source :
        List.of(
            "#include \"" + file + "\"\n",
            "int x = " + "~".repeat(MILLION) + "1;",
            "template <int N> struct A { static const int v = " + recursing + "; }; A<0> a;")) {
      assertPastLimit(source, "512 MiB of stack");
      assertEquals(2, compileAfresh(2));
    }
  }

  @Test
  void endlessTemplateRecursionIsAnError() {
    String source = "template <int N> struct A { static const int v = A<N + 1>::v; }; A<0> a;";
    assertMentions(assertCode(Nvrtc.COMPILE_ERROR, () -> answer(source)), "excessive recursion");
  }

  @Test
  @Tag("slow")
  @OwnJvm(options = "-Dferrocuda.compileMiB=300")
  void aMacroThatGrowsRunsOutOfMemory() throws CudaException {
    assertPastLimit(Nvrtc.macroBomb("x x"), "300 MiB of memory", "ferrocuda.compileMiB");
    assertEquals(2, compileAfresh(2));
  }

  @Test
  @Tag("slow")
  @OwnJvm(options = "-Dferrocuda.compileSeconds=2")
  void aMacroThatNeverEndsRunsOutOfTime() throws CudaException {
    assertPastLimit(Nvrtc.macroBomb("x"), "2 seconds", "ferrocuda.compileSeconds");
    assertEquals(List.of(), Nvrtc.processes());
    System.clearProperty("ferrocuda.compileSeconds");
    assertEquals(2, compileAfresh(2));
  }

  @Test
  @OwnJvm(options = "-Dferrocuda.compileSeconds=soon")
  void aLimitThatIsNoNumberIsNamed() {
    assertMentions(
        assertThrows(IllegalArgumentException.class, () -> answer("")), "compileSeconds", "soon");
  }

  @Test
  void theSizeCountsTheSourceAndItsHeaders() throws Exception {
    int most = 64 << 20;
    assertPastLimit(" ".repeat(most + 1), most);
    options.addHeader("half.h", " ".repeat(most / 2));
    assertPastLimit(" ".repeat(most / 2), most);
  }

  @Test
  @Tag("slow")
  void veryDeepSourcesCompile() throws CudaException {
    assertEquals(1, answer(Nvrtc.answering(nest("(", "1", ")", 9_999))));
    assertEquals(1, answer(Nvrtc.answering("~".repeat(99_980) + "1")));
    assertEquals(8, answer(Nvrtc.answering("sizeof ".repeat(99_980) + "1")));
  }

  @Test
  @Tag("slow")
  void whatIsLongButFlatIsNoNesting() throws CudaException {
    int count = 120_000;
    String source =
        ("// " + DEEP + "\n/* " + DEEP + " */\n")
            + ("constexpr char text[] = R\"(\n" + "(".repeat(count) + ")\";\n")
            + ("constexpr int table[][2] = {" + "{-1, 1 << 2},".repeat(count) + "};\n")
            + repeat(count / 4, i -> "namespace n" + i + " {}\n")
            + "static_assert(true);".repeat(count / 2)
            + Nvrtc.answering("sizeof table / 8");
    assertEquals(count, answer(source));
  }

  @Test
  @Tag("slow")
  void aLargeTemplateLibraryIsWithinTheLimits() throws Exception {
    Nvrtc.assumeToolkit();
    String headers = "#include <cuda/std/tuple>\n#include <cooperative_groups.h>\n";
    assertEquals(3, answer(headers + Nvrtc.answering("cuda::std::get<1>(cuda::std::tuple(2, 3))")));
  }

  private static String nest(String opening, String middle, String closing, int depth) {
    return opening.repeat(depth) + middle + closing.repeat(depth);
  }

  private static String repeat(int count, IntFunction<String> line) {
    return IntStream.range(0, count).mapToObj(line).collect(Collectors.joining());
  }

  private void assertPastLimit(String source, Object... facts) {
    CudaException refusal = assertCode(Nvrtc.COMPILE_ERROR, () -> answer(source));
    assertMentions(refusal, "the limit of");
    assertMentions(refusal, facts);
  }

  /** The cache does not keep a source that reads the clock. */
  private int compileAfresh(int value) throws CudaException {
    return answer("// __TIME__\n" + Nvrtc.answering(value));
  }

  private int answer(String source) throws CudaException {
    try (CudaModule module = CudaModule.compile(device, source, options)) {
      return resultOf(module, "answer");
    }
  }
}
