package com.ibm.cuda.packaging;

import static com.ibm.cuda.packaging.Commands.run;
import static com.ibm.cuda.support.CudaAssertions.assertMentions;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;

import com.ibm.cuda.packaging.Commands.Outcome;
import com.ibm.cuda.support.Backend;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.jar.JarEntry;
import java.util.jar.JarFile;
import java.util.stream.Collectors;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

/** The native library neither needs {@code libcuda} nor has a symbol that could pass for it. */
@Tag("checkout")
final class LinkageTest {
  private final Path root = Backend.checkout();

  @TempDir Path folder;

  @Test
  void theLibrariesInTheJarAreFreeOfTheDriver() throws Exception {
    try (JarFile jar = new JarFile(Backend.jarFile().toFile())) {
      List<JarEntry> libraries =
          jar.stream().filter(e -> e.getName().endsWith(".so")).collect(Collectors.toList());
      assertFalse(libraries.isEmpty());
      for (JarEntry entry : libraries) {
        Path library = folder.resolve(entry.getName().replace('/', '-'));
        try (InputStream content = jar.getInputStream(entry)) {
          Files.copy(content, library);
        }
        check(library).succeeded();
      }
    }
  }

  @Test
  @Tag("slow")
  @Timeout(1200)
  void soIsALibraryBuiltWhereAToolkitIsInstalled() throws Exception {
    // These paths stay the same from run to run, so that cargo rebuilds only what has changed.
    Path work = root.resolve("build/beside-toolkit");
    Path toolkit = work.resolve("toolkit");
    Path stubs = Files.createDirectories(toolkit.resolve("lib64/stubs"));
    // The emulator defines every driver function, as a toolkit's stub does.
    run(root, "cp", Backend.emulatorFile(), stubs.resolve("libcuda.so")).succeeded();
    Path target = work.resolve("target");
    if (Files.notExists(target)) {
      run(root, "mkdir", target).succeeded();
      run(root, "cp", "-a", "target/release", target).succeeded();
      run(root, "cargo", "clean", "--release", "--package=cust_raw", "--target-dir", target)
          .succeeded();
    }

    String messages =
        run(
                root,
                List.of("cargo", "build", "--release", "--locked", "--message-format=json"),
                List.of("--target-dir", target),
                List.of("--config", "env.CUDA_LIBRARY_PATH.value='" + toolkit + "'"))
            .succeeded();

    assertMentions(messages, stubs);
    check(target.resolve("release/libferrocuda.so")).succeeded();
  }

  @Test
  void theCheckRefusesALibraryThatLinksTheDriver() throws Exception {
    Files.copy(Backend.emulatorFile(), folder.resolve("libcuda.so"));
    Path library = compile("int cuInit(unsigned); int start(void) { return cuInit(0); }", "-lcuda");

    assertRefused(check(library), "needs a CUDA library", "cuInit");
  }

  @Test
  void theCheckRefusesALibraryThatExportsADriverFunction() throws Exception {
    assertRefused(check(compile("int cuInit(unsigned flags) { return flags; }")), "cuInit");
  }

  @Test
  void theCheckRefusesALibraryThatNeedsANewerGlibc() throws Exception {
    Path library =
        compile("#include <sys/random.h>\nlong fill(void *p) { return getrandom(p, 1, 0); }");

    check(library, "2.25").succeeded();
    assertRefused(check(library, "2.9"), "needs glibc 2.25, newer than 2.9");
  }

  private Path compile(String source, String... flags) throws IOException, InterruptedException {
    Files.writeString(folder.resolve("sample.c"), source);
    run(folder, "cc", "-shared", "-fPIC", "-o", "sample.so", "sample.c", "-L.", List.of(flags))
        .succeeded();
    return folder.resolve("sample.so");
  }

  private Outcome check(Path library, String... glibc) throws IOException, InterruptedException {
    return run(root, root.resolve("scripts/check-native-library"), library, List.of(glibc));
  }

  private static void assertRefused(Outcome outcome, Object... reasons) {
    assertEquals(1, outcome.exitCode, outcome.output);
    assertMentions(outcome.output, reasons);
  }
}
