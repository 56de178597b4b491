package com.ibm.cuda.extensions;

import static com.ibm.cuda.support.CudaAssertions.assertCode;
import static com.ibm.cuda.support.CudaAssertions.assertMentions;
import static org.junit.jupiter.api.Assertions.assertEquals;

import com.ibm.cuda.CudaCompileOptions;
import com.ibm.cuda.CudaException;
import com.ibm.cuda.CudaModule;
import java.io.RandomAccessFile;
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

/** Sources that would exhaust NVRTC's stack are refused, and all within the limits compile. */
class CompileLimitsTest extends ExtensionTest {
  private static final int MILLION = 1_000_000;
  private static final String DEEP = nest("(", "1", ")", MILLION);

  @TempDir Path folder;

  private final CudaCompileOptions options = new CudaCompileOptions();

  @ParameterizedTest(name = "{0}x{1}")
  @CsvSource(
      delimiter = '|',
      value = {
        "(                     | )   | 10000 levels",
        "{;                    | }   | 10000 levels",
        "<%;                   | %>  | 10000 levels",
        "out[                  | ]   | 10000 levels",
        "[&]{                  | }() | 10000 levels",
        "~                     | ''  | 100000 tokens",
        "(int)                 | ''  | 100000 tokens",
        "'sizeof '             | ''  | 100000 tokens",
        "x=                    | ''  | 100000 tokens",
        "x+                    | ''  | 100000 tokens",
        "x++,                  | ''  | 100000 tokens",
        "x?1,2:                | ''  | 100000 tokens",
        "A<int,                | >   | 100000 tokens",
        "a::                   | ''  | 100000 tokens",
        "''                    | .f() | 100000 tokens",
        "if(x)                 | ''  | 100000 tokens",
        "for(;;)               | ''  | 100000 tokens",
        "'if(x) x=1; else '    | ''  | 100000 tokens",
        "'if(x) {x=1;} else '  | ''  | 100000 tokens",
      })
  void everyKindOfNestingIsRefused(String opening, String closing, String limit) {
    String body = nest(opening, "x", closing, MILLION);
    assertPastLimit("\n__global__ void k(int *out, int x) {" + body + ";}", limit, "source.cu(2)");
  }

  @Test
  void nestingIsFoundWhereverItComesFrom() throws Exception {
    assertPastLimit("#if " + DEEP + "\n#endif\n", "brackets", "source.cu(1)");
    assertPastLimit("int x = " + "(\\\n".repeat(MILLION), "brackets");

    Path file = Files.writeString(folder.resolve("file.h"), "int x = " + DEEP + ";");
    options.addHeader("memory.h", "int x = " + DEEP + ";").define("DEEP", DEEP);
    assertPastLimit("#include <memory.h>\n", "memory.h(1)");
    assertPastLimit("int x = DEEP;", "brackets");
    assertPastLimit("#include \"" + file + "\"\n", "file.h(1)");
    options.addIncludeDirectory(folder);
    assertPastLimit("#define NAME <file.h>\n#include NAME\n", "file.h(1)");

    for (CudaCompileOptions other :
        List.of(
            new CudaCompileOptions().instantiate("k<" + DEEP + ">"),
            new CudaCompileOptions().addFlag("-DX=" + DEEP),
            new CudaCompileOptions().addFlag("-I" + folder).addFlag("--pre-include=file.h"))) {
      assertMentions(
          assertCode(Nvrtc.COMPILE_ERROR, () -> CudaModule.compile(device, "int x = X;", other)),
          "brackets");
    }
  }

  @Test
  void macrosCannotNestOrGrowWithoutBound() {
    String doubling = repeat(30, i -> "#define M" + (i + 1) + "(x) M" + i + "(M" + i + "(x))\n");
    assertPastLimit("#define M0(x) (x)\n" + doubling + "int x = M30(1);");
    assertPastLimit("#define M0(x) x\n" + doubling + "int x = M30(1);", "expanding macros");
    assertPastLimit("#define M(x) x\nint x = " + nest("M(", "1", ")", 1001), "macro calls");
    assertPastLimit("#define M(x) x\nint x = " + nest("M(", "1", ")", MILLION), "brackets");
    String opening = repeat(20, i -> "#define O" + (i + 1) + " O" + i + " O" + i + "\n");
    assertPastLimit("#define O0 (\n" + opening + "int x = O20", "brackets");
  }

  @Test
  @Tag("slow")
  void aTemplateMayRecurseFromItsDeepestBracket() {
    IntFunction<String> recursing =
        depth ->
            "template <int N> struct A { static const int v = "
                + nest("(", "A<N + 1>::v", ")", depth - 1)
                + "; };"
                + Nvrtc.answering("A<0>::v");
    assertMentions(
        assertCode(Nvrtc.COMPILE_ERROR, () -> answer(recursing.apply(1000))),
        "excessive recursion");
    assertPastLimit(recursing.apply(1001), "in a template");
  }

  @Test
  void includesNestUpToTheirLimit() throws CudaException {
    for (int i = 0; i < 1000; i++) {
      options.addHeader(i + ".h", "#include <" + (i + 1) + ".h>\n");
    }
    options.addHeader("1000.h", Nvrtc.answering(1));
    assertEquals(1, answer("#include <1.h>\n"));
    assertPastLimit("#include <0.h>\n", "1000 levels of nested includes");
  }

  @Test
  void theSizeCountsTheSourceAndItsHeaders() throws Exception {
    int most = 64 << 20;
    assertPastLimit(" ".repeat(most + 1), most);
    try (RandomAccessFile header = new RandomAccessFile(folder.resolve("big.h").toFile(), "rw")) {
      header.setLength(8L << 30);
    }
    options.addIncludeDirectory(folder);
    assertPastLimit("#include <big.h>\n", most);
    options.addHeader("half.h", " ".repeat(most / 2));
    assertPastLimit(" ".repeat(most / 2), most);
  }

  @Test
  @Tag("slow")
  void theDeepestSourcesThatAreAllowedCompile() throws CudaException {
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
    // As the user's own folders, they are measured.
    Path include = Nvrtc.file().getParent().resolveSibling("include");
    options.addIncludeDirectory(include).addIncludeDirectory(include.resolve("cccl"));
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

  private int answer(String source) throws CudaException {
    try (CudaModule module = CudaModule.compile(device, source, options)) {
      return resultOf(module, "answer");
    }
  }
}
