package com.ibm.cuda.packaging;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.assertEquals;

import com.ibm.cuda.support.Backend;
import java.io.File;
import java.io.IOException;
import java.net.URI;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Runs programs other than the suite's own JVM. The test's time limit bounds them. */
final class Commands {
  /** How a program ended, and what it wrote to standard output and standard error. */
  static final class Outcome {
    final int exitCode;
    final String output;

    private Outcome(int exitCode, String output) {
      this.exitCode = exitCode;
      this.output = output;
    }

    /** Asserts that the program exited with 0, and returns its output. */
    String succeeded() {
      assertEquals(0, exitCode, () -> "exit code of a program that wrote:\n" + output);
      return output;
    }
  }

  private Commands() {}

  /** Runs a command. A word that is a list stands for its elements. */
  static Outcome run(Path directory, Object... words) throws IOException, InterruptedException {
    List<String> command = flatten(List.of(words)).collect(Collectors.toList());
    Process process =
        new ProcessBuilder(command).directory(directory.toFile()).redirectErrorStream(true).start();
    try {
      process.getOutputStream().close();
      String output = new String(process.getInputStream().readAllBytes(), UTF_8);
      return new Outcome(process.waitFor(), output);
    } finally {
      process.destroyForcibly();
    }
  }

  private static Stream<String> flatten(Object word) {
    return word instanceof List
        ? ((List<?>) word).stream().flatMap(Commands::flatten)
        : Stream.of(word.toString());
  }

  /** Returns a program of the JDK that runs the suite. */
  static Path jdkTool(String name) {
    return Path.of(System.getProperty("java.home"), "bin", name);
  }

  /** Returns the class path entry that holds {@link MainJob}. */
  static Path testClasses() {
    return Path.of(
        URI.create(MainJob.class.getProtectionDomain().getCodeSource().getLocation().toString()));
  }

  /** Returns the shortest class path that runs {@link MainJob}. */
  static String mainJobClassPath() {
    return Backend.jarFile() + File.pathSeparator + testClasses();
  }

  /** Returns the JVM option that chooses the emulator. */
  static String emulatorOption() {
    return "-D" + Backend.DRIVER_PROPERTY + "=" + Backend.emulatorFile();
  }
}
