package com.ibm.cuda.packaging;

import static com.ibm.cuda.packaging.Commands.jdkTool;
import static com.ibm.cuda.packaging.Commands.run;

import com.ibm.cuda.support.Backend;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The sources jar's {@code native} folder has what cargo needs to build the native library. */
@Tag("checkout")
final class SourcesJarTest {
  @TempDir static Path folder;

  private final Path unpacked = folder.resolve("native");

  @BeforeAll
  static void unpack() throws Exception {
    run(folder, jdkTool("jar"), "--extract", "--file", Backend.sourcesJarFile()).succeeded();
  }

  @Test
  void holdsEveryFileOfTheLibraryAndNotOnlyItsRust() throws Exception {
    for (String path : List.of("src", "build.rs", ".cargo", "rust-toolchain.toml")) {
      run(unpacked, "diff", "-rq", Backend.checkout().resolve(path), path).succeeded();
    }
  }

  @Test
  void cargoAcceptsTheWorkspaceAndItsLockFile() throws Exception {
    run(unpacked, "cargo", "tree", "--locked", "--depth=0").succeeded();
  }
}
