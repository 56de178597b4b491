package com.ibm.cuda.extensions;

import static com.ibm.cuda.support.CudaAssertions.assertCode;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import com.ibm.cuda.CudaModule;
import com.ibm.cuda.support.Backend;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Optional;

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

  /** Returns the NVRTC file that this process has opened, if any. */
  static Optional<Path> opened() throws IOException {
    return Files.readAllLines(Path.of("/proc/self/maps")).stream()
        .filter(line -> line.contains("/libnvrtc.so"))
        .map(line -> Path.of(line.substring(line.indexOf('/'))))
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
