package com.ibm.cuda.extensions;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import com.ibm.cuda.CudaCompileOptions;
import com.ibm.cuda.CudaException;
import com.ibm.cuda.CudaModule;
import com.ibm.cuda.support.Jvm;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.FileTime;
import java.time.Duration;
import java.time.Instant;
import java.util.Arrays;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.io.TempDir;

/**
 * A base for tests of the disk cache, whose scenarios run in JVMs of their own. It tells a
 * compilation from a cache hit by NVRTC's {@code --time} flag, which adds to a file at each one.
 */
abstract class CacheProbe extends ExtensionTest {
  private static final String WORK_PROPERTY = "ferrocuda.test.work";

  /** JUnit's temporary folder; in a scenario's JVM, that of the test which started it. */
  @TempDir Path work = Path.of(System.getProperty(WORK_PROPERTY, ""));

  private boolean compiled;

  final Path cache() {
    return work.resolve("made/on/demand");
  }

  /** Prepares to run a method of this test on the suite's backend, with {@link #cache}. */
  final Jvm scenario(String method, String... arguments) {
    return Jvm.method(getClass(), method, arguments)
        .property(WORK_PROPERTY, work)
        // NVRTC has a cache of its own, in the driver.
        .environment("CUDA_CACHE_DISABLE", 1)
        .property(Nvrtc.CACHE_PROPERTY, cache());
  }

  final CudaCompileOptions options() {
    return new CudaCompileOptions().addFlag("--time=" + timings());
  }

  /** Asserts that a source is compiled afresh, and then comes from the cache, with one answer. */
  final void assertMissThenHit(int expected, String source, CudaCompileOptions options)
      throws CudaException {
    assertMiss(expected, source, options);
    assertHit(expected, source, options);
  }

  final void assertMiss(int expected, String source, CudaCompileOptions options)
      throws CudaException {
    assertEquals(expected, answer(source, options));
    assertTrue(compiled, () -> "came from the cache: " + source);
  }

  final void assertHit(int expected, String source, CudaCompileOptions options)
      throws CudaException {
    assertEquals(expected, answer(source, options));
    assertFalse(compiled, () -> "was compiled again: " + source);
  }

  final int answer(String source, CudaCompileOptions options) throws CudaException {
    long before = compilerLog();
    try (CudaModule module = CudaModule.compile(device, source, options)) {
      compiled = compilerLog() > before;
      return resultOf(module, "answer");
    }
  }

  /** Returns a number that grows with each compilation. */
  final long compilerLog() {
    return timings().toFile().length();
  }

  /** Lists the files under a folder. */
  static List<Path> filesIn(Path folder) throws IOException {
    try (Stream<Path> paths = Files.walk(folder)) {
      return paths.filter(Files::isRegularFile).collect(Collectors.toList());
    }
  }

  /** Returns the cache's one entry. */
  final Path onlyEntry() throws IOException {
    List<Path> entries = filesIn(cache());
    assertEquals(1, entries.size(), entries::toString);
    return entries.get(0);
  }

  /** Adds a sparse entry with the header of a real one, under a key of its own. */
  final Path addOldEntry(Path model, long size) throws IOException {
    int keyOffset = 16;
    int keyStart = random.nextInt();
    byte[] header = Arrays.copyOf(Files.readAllBytes(model), keyOffset + 32);
    ByteBuffer.wrap(header).putInt(keyOffset, keyStart);
    String name = String.format("%08x", keyStart) + model.getFileName().toString().substring(8);
    return oldFile(Files.write(Files.copy(model, model.resolveSibling(name)), header), size);
  }

  /** Makes a file, or resizes one, and dates it days ago. */
  static Path oldFile(Path path, long size) throws IOException {
    try (RandomAccessFile file = new RandomAccessFile(path.toFile(), "rw")) {
      file.setLength(size);
    }
    return Files.setLastModifiedTime(path, FileTime.from(Instant.now().minus(Duration.ofDays(9))));
  }

  private Path timings() {
    return work.resolve("timings.csv");
  }
}
