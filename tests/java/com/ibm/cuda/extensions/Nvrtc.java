package com.ibm.cuda.extensions;

import static com.ibm.cuda.support.CudaAssertions.assertCode;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import com.ibm.cuda.CudaModule;
import com.ibm.cuda.support.Backend;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** What the tests of the compiler need to know about it. */
final class Nvrtc {
  static final String LIBRARY_PROPERTY = "ferrocuda.nvrtc";
  static final String CACHE_PROPERTY = "ferrocuda.cache";
  static final int COMPILE_ERROR = -300;
  static final int NOT_FOUND = -221;

  private Nvrtc() {}

  /** Returns a kernel named {@code answer} that stores an expression. */
  static String answering(Object expression) {
    return "extern \"C\" __global__ void answer(int *out) { *out = " + expression + "; }\n";
  }

  /** Returns a source whose last macro expands the first, which has this body, 2^40 times. */
  static String macroBomb(String body) {
    StringBuilder source = new StringBuilder("#define M0(x) " + body + "\n");
    for (int i = 0; i < 40; i++) {
      source.append("#define M" + (i + 1) + "(x) M" + i + "(M" + i + "(x))\n");
    }
    return source + "int x = M40(1);";
  }

  /** Returns this JVM's compiler processes. */
  static List<ProcessHandle> processes() {
    return ProcessHandle.current()
        .children()
        .filter(child -> procFile(child, "comm").strip().equals("ferrocuda-nvrtc"))
        .collect(Collectors.toList());
  }

  /** Reads one of the files that Linux has for a process. It is empty once the process has gone. */
  static String procFile(ProcessHandle process, String name) {
    try {
      return Files.readString(Path.of("/proc/" + process.pid(), name));
    } catch (IOException gone) {
      return "";
    }
  }

  /** Returns the NVRTC file that one of this JVM's compiler processes has opened, if any. */
  static Optional<Path> opened() {
    return processes().stream()
        .flatMap(process -> Stream.of(procFile(process, "cmdline").split("\0")))
        .filter(argument -> argument.contains("/libnvrtc.so"))
        .map(Path::of)
        .findFirst();
  }

  /** Skips the test unless a toolkit's headers lie beside NVRTC. */
  static void assumeToolkit() throws IOException {
    Path include = file().getParent().resolveSibling("include");
    assumeTrue(Files.exists(include.resolve("cooperative_groups.h")), "no toolkit around NVRTC");
  }

  /** Returns the NVRTC file that the suite uses. */
  static Path file() throws IOException {
    // No cache can answer this, so it opens the compiler.
    assertCode(COMPILE_ERROR, () -> CudaModule.compile(Backend.device(), "#error"));
    return opened().orElseThrow();
  }
}
