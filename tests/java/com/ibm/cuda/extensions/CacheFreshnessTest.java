package com.ibm.cuda.extensions;

import static com.ibm.cuda.support.CudaAssertions.assertCode;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import com.ibm.cuda.CudaCompileOptions;
import com.ibm.cuda.CudaError;
import com.ibm.cuda.CudaException;
import com.ibm.cuda.CudaModule;
import com.ibm.cuda.support.NeedsEmulator;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.FileTime;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** No edit ever yields a stale kernel from the disk cache. */
@Tag("slow")
class CacheFreshnessTest extends CacheProbe {
  private static final String VALUE = Nvrtc.answering("VALUE");

  @ParameterizedTest
  @ValueSource(
      strings = {
        "editSourceAndOptions",
        "editIncludedFiles",
        "editOddlyIncludedFiles",
        "editImplicitHeader"
      })
  void anEditIsSeen(String edits) throws Exception {
    scenario(edits).succeeds();
  }

  void editSourceAndOptions() throws Exception {
    for (int value = 1; value <= 2; value++) {
      String text = String.valueOf(value);
      assertMissThenHit(value, Nvrtc.answering(value), options());
      assertMissThenHit(value, VALUE, options().define("VALUE", text));
      assertMissThenHit(10 * value, VALUE, options().addFlag("-DVALUE=" + text + "0"));
      assertMissThenHit(
          value, "#include \"v.h\"\n" + VALUE, options().addHeader("v.h", "#define VALUE " + text));
      assertMissThenHit(
          value + 1,
          Nvrtc.answering("sizeof(__FILE__)"),
          options().setSourceName("x".repeat(value)));
    }
    assertHit(1, Nvrtc.answering(1), options());

    // The second spelling finds its kernel only if the cache keeps the names with the code.
    String template = "template <int N> __global__ void k(int *out) { *out = N; }";
    for (String instance : List.of("k<3>", "k<2 + 2>", "k<3>", "k<2 + 2>")) {
      try (CudaModule module =
          CudaModule.compile(device, template, options().instantiate(instance))) {
        assertEquals(instance.equals("k<3>") ? 3 : 4, resultOf(module, instance));
      }
    }
  }

  void editIncludedFiles() throws Exception {
    String source = "#include <outer.h>\n" + VALUE;
    CudaCompileOptions options =
        options()
            .addIncludeDirectory(work.resolve("early"))
            .addIncludeDirectory(work.resolve("late"));
    write("late/outer.h", "#pragma once\n#include \"deep/middle.h\"\n");
    write("late/deep/middle.h", "#pragma once\n#include <outer.h>\n#include \"value.h\"\n");
    Path value = define("late/deep/value.h", 1);
    assertMissThenHit(1, source, options);

    FileTime modified = Files.getLastModifiedTime(value);
    Files.setLastModifiedTime(define("late/deep/value.h", 2), modified);
    assertMissThenHit(2, source, options);

    Path shadow = define("early/outer.h", 3);
    assertMissThenHit(3, source, options);
    Files.delete(shadow);
    assertEquals(2, answer(source, options));
    Files.delete(value);
    assertCode(Nvrtc.COMPILE_ERROR, () -> answer(source, options));

    for (int round = 4; round <= 5; round++) {
      define("files/beside.h", round);
      Path file = write("files/main.cu", "#include \"beside.h\"\n" + VALUE);
      try (CudaModule module = CudaModule.compile(device, file)) {
        assertEquals(round, resultOf(module, "answer"));
      }
    }
  }

  void editImplicitHeader() throws Exception {
    CudaCompileOptions options = options().addIncludeDirectory(work);
    assertMissThenHit(3, Nvrtc.answering("(int)M_PI"), options);
    write("math.h", "#define M_PI 4\n");
    assertMissThenHit(4, Nvrtc.answering("(int)M_PI"), options);
  }

  /** Each of these may be cached or not, but must follow the file. */
  void editOddlyIncludedFiles() throws Exception {
    Path header = work.resolve("v.h");
    CudaCompileOptions options = options().addIncludeDirectory(work);
    options.addHeader("memory.h", "#include <v.h>\n");
    for (String include :
        List.of(
            "#define NAME \"v.h\"\n#include NAME",
            "  #  include<v.h>",
            "/* a */ # /* b */ include /* c */ \"v.h\"",
            "#inc\\\nlude \\\r\n \"v.h\"",
            "%:include \"v.h\"",
            "__device__ const char *opener = \"/*\";\n#include \"v.h\"\n// */",
            "#if 0\n#include \"absent.h\"\n#endif\n#include \"v.h\"",
            "#include \"memory.h\"",
            "#include \"" + header + "\"")) {
      assertFollowsTheHeader(include + "\n" + VALUE, options);
    }
    for (String flag : List.of("-I" + work, "--include-path=" + work)) {
      assertFollowsTheHeader("#include <v.h>\n" + VALUE, options().addFlag(flag));
    }
    assertFollowsTheHeader(VALUE, options().addFlag("--pre-include=" + header));

    String probing =
        "#if __has_include(<new.h>)\n#define VALUE 2\n#else\n#define VALUE 1\n#endif\n";
    assertEquals(1, answer(probing + VALUE, options));
    write("new.h", "");
    assertEquals(2, answer(probing + VALUE, options));
  }

  @Test
  void cubAndThrustAreCached() throws Exception {
    Nvrtc.assumeToolkit();
    scenario("includeCubAndThrust").succeeds();
  }

  void includeCubAndThrust() throws Exception {
    CudaCompileOptions options = options().addIncludeDirectory(work);
    assertMissThenHit(1, "#include <cub/block/block_reduce.cuh>\n" + Nvrtc.answering(1), options);
    String source = "#include <thrust/count.h>\n#ifndef VALUE\n#define VALUE 1\n#endif\n" + VALUE;
    assertMissThenHit(1, source, options);
    // Thrust names this file only through a macro.
    define("thrust/system/cpp/detail/count.h", 2);
    assertMissThenHit(2, source, options);
  }

  @Test
  @NeedsEmulator
  void anotherArchitectureHasItsOwnEntry() throws Exception {
    for (int capability : List.of(130, 80, 90)) {
      scenario("compileAfresh").onEmulator("CAPABILITY=" + capability).succeeds();
    }
  }

  void compileAfresh() {
    long before = compilerLog();
    try {
      answer(Nvrtc.answering("__CUDA_ARCH__"), options());
    } catch (CudaException e) {
      // A device that NVRTC knows gets a cubin, which the emulator cannot load.
      assertTrue(
          List.of(CudaError.NoKernelImageForDevice, CudaError.InvalidKernelImage).contains(e.code),
          e::getMessage);
    }
    assertTrue(compilerLog() > before, "came from the cache");
  }

  private void assertFollowsTheHeader(String source, CudaCompileOptions options) throws Exception {
    for (int value = 1; value <= 2; value++) {
      define("v.h", value);
      assertEquals(value, answer(source, options), source);
    }
  }

  private Path define(String file, int value) throws IOException {
    return write(file, "#define VALUE " + value + "\n");
  }

  private Path write(String file, String text) throws IOException {
    Path path = work.resolve(file);
    Files.createDirectories(path.getParent());
    return Files.writeString(path, text);
  }
}
