package com.ibm.cuda.extensions;

import static com.ibm.cuda.support.CudaAssertions.assertCode;
import static com.ibm.cuda.support.CudaAssertions.assertMentions;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static org.junit.jupiter.api.Assertions.fail;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import com.ibm.cuda.CudaCompileOptions;
import com.ibm.cuda.CudaDevice;
import com.ibm.cuda.CudaError;
import com.ibm.cuda.CudaException;
import com.ibm.cuda.CudaKernel;
import com.ibm.cuda.CudaModule;
import com.ibm.cuda.support.Jvm;
import com.ibm.cuda.support.NeedsEmulator;
import com.ibm.cuda.support.NeedsGpu;
import com.ibm.cuda.support.Threads;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Compiling CUDA C++ at run time. */
class CompileTest extends ExtensionTest {
  @TempDir Path folder;

  private final CudaCompileOptions options = new CudaCompileOptions();

  @Test
  void compilesAStringInAnyLanguageWithAnyLineEnds() throws CudaException {
    String source = "// Größe, 長さ, \uD83D\uDE80\r\n" + Nvrtc.answering("sizeof(\"é\uD83D\uDE80\")");
    try (CudaModule module = CudaModule.compile(device, source)) {
      assertEquals(2 + 4 + 1, resultOf(module, "answer"), "bytes of UTF-8, and a NUL");
    }
  }

  @Test
  void compilesAFileAndFindsItsNeighbours() throws Exception {
    Path home = Files.createDirectories(folder.resolve("my kernels"));
    Files.writeString(home.resolve("beside.h"), "#define BESIDE 40\n");
    Path file = home.resolve("answer.cu");
    Files.writeString(
        file,
        "#include \"beside.h\"\n#ifndef MORE\n#define MORE 1\n#endif\n"
            + Nvrtc.answering("BESIDE + MORE"));
    assertEquals(41, resultOf(own(CudaModule.compile(device, file)), "answer"));
    assertEquals(
        42, resultOf(own(CudaModule.compile(device, file, options.define("MORE", "2"))), "answer"));
    assertThrows(IOException.class, () -> CudaModule.compile(device, home.resolve("absent.cu")));
  }

  @Test
  void takesDefinesWithAndWithoutValues() throws CudaException {
    options.define("ENABLED").define("SUM", "(40 + 2)");
    assertEquals(42, answer("#ifdef ENABLED\n" + Nvrtc.answering("SUM") + "#endif\n"));
  }

  @Test
  void searchesIncludeFoldersInOrder() throws Exception {
    Path first = Files.createDirectories(folder.resolve("first folder"));
    Path second = Files.createDirectories(folder.resolve("second/nested")).getParent();
    Files.writeString(first.resolve("a.h"), "#define A 1\n");
    Files.writeString(second.resolve("a.h"), "#define A 2\n");
    Files.writeString(second.resolve("nested/b.h"), "#define B 30\n");
    options.addIncludeDirectory(first).addIncludeDirectory(second);
    assertEquals(
        31, answer("#include \"a.h\"\n#include <nested/b.h>\n" + Nvrtc.answering("A + B")));
  }

  @Test
  void takesHeadersFromMemory() throws CudaException {
    options.addHeader("outer.h", "#include <lib/inner.h>\n#define OUTER (INNER + 1)\n");
    options.addHeader("lib/inner.h", "#define INNER 5\n");
    assertEquals(6, answer("#include \"outer.h\"\n" + Nvrtc.answering("OUTER")));
  }

  @Test
  void instantiatesOnlyTheTemplatesAskedFor() throws CudaException {
    String source =
        "template <typename T, int N> __global__ void k(int *out) { *out = sizeof(T) * N; }";
    options.instantiate("k<float, 3>").instantiate("k<double, 5>");
    CudaModule module = own(CudaModule.compile(device, source, options));
    assertEquals(12, resultOf(module, "k<float, 3>"));
    assertEquals(40, resultOf(module, "k<double, 5>"));
    assertCode(-500, () -> module.getFunction("k<float, 5>"));
    options.instantiate("absent<int>");
    assertMentions(failure(source), "absent");
  }

  @Test
  void passesRawFlagsOn() throws CudaException {
    options.addFlag("--std=c++20").addFlag("-DEXTRA=1");
    assertEquals(202003, answer(Nvrtc.answering("__cplusplus + EXTRA")));
    options.addFlag("--no-such-flag");
    assertMentions(
        assertThrows(CudaException.class, () -> answer(Nvrtc.answering(1))), "no-such-flag");
  }

  @Test
  void findsTheToolkitsHeadersWithNoOption() throws Exception {
    Nvrtc.assumeToolkit();
    String source =
        "#include <cuda_fp16.h>\n#include <cooperative_groups.h>\n"
            + Nvrtc.answering(
                "__half2float(__float2half(*out + 2049.f))"
                    + " + cooperative_groups::this_thread_block().size()");
    // A half has no room for 2049, and rounds it to 2048.
    assertEquals(2048 + 1, resultOf(own(CudaModule.compile(device, source)), "answer"));
  }

  @Test
  void anErrorCarriesTheLogWithFileAndLine() throws Exception {
    String broken = "\n\n" + Nvrtc.answering("undeclared");
    assertMentions(failure(broken), "source.cu(3)", "undeclared");

    Path file = Files.writeString(folder.resolve("broken.cu"), broken);
    assertMentions(
        assertCode(Nvrtc.COMPILE_ERROR, () -> CudaModule.compile(device, file)), "broken.cu(3)");

    options.setSourceName("mine.cu").addHeader("part.h", "\n#error from the header\n");
    assertMentions(failure(broken), "mine.cu(3)");
    assertMentions(failure("#include \"part.h\"\n"), "part.h(2)", "from the header");
    assertMentions(failure("#include \"absent.h\"\n"), "mine.cu(1)", "absent.h");
    assertEquals(1, answer(Nvrtc.answering(1)));
  }

  @Test
  void aWarningIsNoError() throws CudaException {
    assertEquals(1, answer("#warning only a warning\n" + Nvrtc.answering(1)));
  }

  @Test
  void refusesNullsAndDoesNotCutASourceAtANul() {
    assertThrows(NullPointerException.class, () -> CudaModule.compile(device, (String) null));
    assertThrows(NullPointerException.class, () -> CudaModule.compile(null, ""));
    assertThrows(NullPointerException.class, () -> options.addHeader("a.h", null));
    assertThrows(NullPointerException.class, () -> options.instantiate(null));
    assertMentions(failure(Nvrtc.answering(1) + "\0#error hidden"), "NUL");
  }

  @Test
  void launchesAreCheckedByTypeWhetherOrNotTheModuleCameFromTheCache() throws CudaException {
    String source = "__global__ void scale(int *out, float x, int n) { *out = x * n; }";
    for (int round = 0; round < 2; round++) {
      CudaKernel scale = new CudaKernel(own(CudaModule.compile(device, source)), "scale");
      assertEquals(10, resultOf(scale, ONE_THREAD, 2.5f, 4));
      assertRefused(
          () -> resultOf(scale, ONE_THREAD, 2, 4), () -> resultOf(scale, ONE_THREAD, 2f, 4f));
    }
  }

  @Test
  void threadsCompileAtOnceWithSharedOptions() {
    options.define("BASE", "100");
    Threads.together(
        6, index -> assertEquals(100 + index % 3, answer(Nvrtc.answering("BASE + " + index % 3))));
  }

  @Test
  @NeedsGpu
  void compilesForTheDevicesOwnArchitecture() throws CudaException {
    int capability = device.getAttribute(CudaDevice.ATTRIBUTE_COMPUTE_CAPABILITY);
    assertEquals(10 * capability, answer(Nvrtc.answering("__CUDA_ARCH__")));
  }

  @Test
  @NeedsEmulator
  void givesADeviceNewerThanNvrtcTheNewestPtx() throws CudaException {
    int capability = device.getAttribute(CudaDevice.ATTRIBUTE_COMPUTE_CAPABILITY);
    int target = answer(Nvrtc.answering("__CUDA_ARCH__")) / 10;
    assertTrue(90 <= target && target < capability, "compiled for " + target);
  }

  @Test
  @NeedsEmulator
  void aDeviceTooOldIsToldWhichNvrtcToUse() throws Exception {
    assumeTrue(
        Nvrtc.file().toString().contains(".so.13"), "NVRTC 12 knows all that the driver does");
    Jvm.method(CompileTest.class, "compileForAnOldDevice").onEmulator("CAPABILITY=61").succeeds();
  }

  void compileForAnOldDevice() {
    assertMentions(
        assertCode(CudaError.NoKernelImageForDevice, () -> answer(Nvrtc.answering(1))),
        "6.1",
        "NVRTC 12");
  }

  /** NVRTC installs signal handlers of its own, which must not displace the JVM's. */
  @Test
  @NeedsEmulator
  void shutdownHooksStillRunOnSigterm() throws Exception {
    Jvm jvm = Jvm.method(CompileTest.class, "compileAndTerminate");
    assertMentions(jvm.property(Nvrtc.CACHE_PROPERTY, "off").run().output, "the hook ran");
  }

  void compileAndTerminate() throws Exception {
    Threads.together(4, index -> assertEquals(index, answer(Nvrtc.answering(index))));
    Runtime.getRuntime().addShutdownHook(new Thread(() -> System.out.println("the hook ran")));
    new ProcessBuilder("sh", "-c", "kill -TERM " + ProcessHandle.current().pid()).start().waitFor();
    Thread.sleep(10_000);
    fail("SIGTERM did not end the JVM");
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
