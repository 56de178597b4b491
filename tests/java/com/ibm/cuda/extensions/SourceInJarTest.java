package com.ibm.cuda.extensions;

import static com.ibm.cuda.support.CudaAssertions.assertCode;
import static com.ibm.cuda.support.CudaAssertions.assertMentions;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;

import com.ibm.cuda.CudaCompileOptions;
import com.ibm.cuda.CudaModule;
import java.io.IOException;
import java.net.URI;
import java.net.URL;
import java.nio.file.FileSystem;
import java.nio.file.FileSystems;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.zip.ZipEntry;
import java.util.zip.ZipOutputStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Sources and headers that only Java can read. */
class SourceInJarTest extends ExtensionTest {
  @TempDir Path folder;

  @Test
  void aUrlFindsItsIncludesAndSeesTheirEdits() throws Exception {
    for (int value : new int[] {1, 2, 1}) {
      URL source = entry(jar("#define VALUE " + value), "k/main.cu");
      assertEquals(30 + value, resultOf(own(CudaModule.compile(device, source)), "answer"));
    }
  }

  @Test
  void aPathOfAnotherFileSystemIsASourceOrAnIncludeDirectory() throws Exception {
    try (FileSystem zip = FileSystems.newFileSystem(jar("#define VALUE 4"), (ClassLoader) null)) {
      assertEquals(
          34, resultOf(own(CudaModule.compile(device, zip.getPath("k/main.cu"))), "answer"));
      CudaCompileOptions options = new CudaCompileOptions().addIncludeDirectory(zip.getPath("/"));
      String source = "#include <common.h>\n#include <k/sub/a.h>\n" + Nvrtc.answering("VALUE");
      assertEquals(4, resultOf(own(CudaModule.compile(device, source, options)), "answer"));
    }
  }

  @Test
  void aFileUrlIsItsFile() throws Exception {
    Path home = Files.createDirectory(folder.resolve("c++ kernels"));
    Files.writeString(home.resolve("v.h"), "#define VALUE 5\n");
    Path file =
        Files.writeString(home.resolve("k.cu"), "#include \"v.h\"\n" + Nvrtc.answering("VALUE"));
    assertEquals(5, resultOf(own(CudaModule.compile(device, file.toUri().toURL())), "answer"));
  }

  @Test
  void aFailureNamesTheEntry() throws Exception {
    Path jar = jar("\n#include \"absent.h\"");
    assertMentions(
        assertCode(Nvrtc.COMPILE_ERROR, () -> CudaModule.compile(device, entry(jar, "k/main.cu"))),
        "k/sub/b c.h(2)",
        "absent.h");
    assertThrows(IOException.class, () -> CudaModule.compile(device, entry(jar, "k/absent.cu")));
    assertMentions(
        assertThrows(NullPointerException.class, () -> CudaModule.compile(device, (URL) null)),
        "getResource");
  }

  private static URL entry(Path jar, String name) throws IOException {
    return URI.create("jar:" + jar.toUri() + "!/" + name).toURL();
  }

  /** Writes a jar whose innermost header has that text. */
  private Path jar(String innermost) throws IOException {
    Map<String, String> files =
        Map.of(
            "k/main.cu",
            "#include \"stdio.h\"\n#include \"sub/a.h\"\n#include \"../common.h\"\n"
                + "#if !__has_include(\"sub/a.h\")\n#include \"absent.h\"\n#endif\n"
                + Nvrtc.answering("sizeof(Once) + VALUE"),
            "k/sub/a.h",
            "#include \"b c.h\"\n#include \"../../common.h\"\n",
            "k/sub/b c.h",
            innermost,
            "common.h",
            "#pragma once\nstruct Once { char bytes[30]; };\n");
    Path jar = folder.resolve("my kernels.jar");
    try (ZipOutputStream out = new ZipOutputStream(Files.newOutputStream(jar))) {
      for (Map.Entry<String, String> file : files.entrySet()) {
        out.putNextEntry(new ZipEntry(file.getKey()));
        out.write(file.getValue().getBytes(UTF_8));
      }
    }
    return jar;
  }
}
