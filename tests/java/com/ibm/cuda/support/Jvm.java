package com.ibm.cuda.support;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.File;
import java.io.IOException;
import java.net.URI;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.TimeUnit;
import java.util.regex.Pattern;

/**
 * Runs Java code in a JVM of its own, with this one's class path, {@code ferrocuda.*} properties
 * and backend. A run fails if it passes its time limit or if {@code -Xcheck:jni} complains.
 */
public final class Jvm {
  private static final Pattern JNI_WARNING =
      Pattern.compile(
          "WARNING in native method|FATAL ERROR in native method|WARNING: JNI|Warning: Calling"
              + " other JNI|Warning: SIG\\w+ handler");
  private static final int FIRST_JAVA_TO_RESTRICT_JNI = 24;

  private final List<String> program;
  private final List<String> options = new ArrayList<>();
  private final Map<String, String> properties = new TreeMap<>();
  private final ProcessBuilder builder = new ProcessBuilder().redirectErrorStream(true);
  private Duration timeLimit = Duration.ofSeconds(60);

  /** How a JVM ended, and what it wrote to standard output and standard error. */
  public static final class Result {
    public final int exitCode;
    public final String output;

    private Result(int exitCode, String output) {
      this.exitCode = exitCode;
      this.output = output;
    }
  }

  private Jvm(List<String> program) {
    this.program = new ArrayList<>(program);
    // A JVM announces these variables in its output, which tests compare.
    builder
        .environment()
        .keySet()
        .removeAll(Set.of("JAVA_TOOL_OPTIONS", "JDK_JAVA_OPTIONS", "_JAVA_OPTIONS"));
    for (String name : System.getProperties().stringPropertyNames()) {
      if (name.startsWith("ferrocuda.")) {
        properties.put(name, System.getProperty(name));
      }
    }
  }

  /** Prepares to run a class's {@code main}. */
  public static Jvm mainClass(Class<?> type, String... arguments) {
    return launching("-cp", classPath(), type.getName()).arguments(arguments);
  }

  /**
   * Prepares to run a method of any visibility, whose parameters if any are strings. An instance
   * method is called on a new instance. The JVM exits with 1 if the method throws.
   */
  public static Jvm method(Class<?> type, String name, String... arguments) {
    return mainClass(MethodRunner.class, type.getName(), name).arguments(arguments);
  }

  /** Prepares to run {@code java} with any ending, such as {@code -jar FILE}. */
  public static Jvm launching(String... program) {
    return new Jvm(List.of(program));
  }

  /** Returns the suite's class path, including what a launcher has added with a class loader. */
  public static String classPath() {
    Set<String> entries = new LinkedHashSet<>();
    for (ClassLoader loader = Jvm.class.getClassLoader();
        loader != null;
        loader = loader.getParent()) {
      if (loader instanceof URLClassLoader) {
        for (URL url : ((URLClassLoader) loader).getURLs()) {
          entries.add(Path.of(URI.create(url.toString())).toString());
        }
      }
    }
    entries.add(System.getProperty("java.class.path"));
    return String.join(File.pathSeparator, entries);
  }

  private Jvm arguments(String... arguments) {
    program.addAll(List.of(arguments));
    return this;
  }

  /** Adds JVM options. They win over the defaults and over {@link #property}. */
  public Jvm options(String... more) {
    options.addAll(List.of(more));
    return this;
  }

  /** Sets a system property; null leaves out an inherited one. */
  public Jvm property(String name, Object value) {
    putOrRemove(properties, name, value);
    return this;
  }

  /** Sets an environment variable; null leaves out an inherited one. */
  public Jvm environment(String name, Object value) {
    putOrRemove(builder.environment(), name, value);
    return this;
  }

  /**
   * Uses the emulator whatever the suite uses, with settings such as {@code DEVICES=0}, which
   * stands for the variable {@code FERROCUDA_EMULATOR_DEVICES}.
   */
  public Jvm onEmulator(String... settings) {
    for (String setting : settings) {
      String[] pair = setting.split("=", 2);
      environment("FERROCUDA_EMULATOR_" + pair[0], pair[1]);
    }
    return property(Backend.DRIVER_PROPERTY, Backend.emulatorFile());
  }

  /** Replaces the time limit of one minute. */
  public Jvm timeLimit(Duration limit) {
    timeLimit = limit;
    return this;
  }

  /** Runs the JVM, asserts that it exits with 0, and returns its output. */
  public String succeeds() throws IOException, InterruptedException {
    Result result = run();
    assertEquals(0, result.exitCode, () -> "exit code of a JVM that wrote:\n" + result.output);
    return result.output;
  }

  /** Runs the JVM to its end. */
  public Result run() throws IOException, InterruptedException {
    Path log = Files.createTempFile("ferrocuda-jvm", ".log");
    Process process = builder.command(command()).redirectOutput(log.toFile()).start();
    try {
      process.getOutputStream().close();
      boolean ended = process.waitFor(timeLimit.toMillis(), TimeUnit.MILLISECONDS);
      if (!ended) {
        dumpThreads(process);
      }
      String output = new String(Files.readAllBytes(log), UTF_8);
      assertTrue(ended, () -> "the JVM still ran after " + timeLimit + ":\n" + output);
      assertFalse(JNI_WARNING.matcher(output).find(), () -> "-Xcheck:jni complained:\n" + output);
      return new Result(process.exitValue(), output);
    } finally {
      process.destroyForcibly();
      Files.delete(log);
    }
  }

  private List<String> command() {
    List<String> command = new ArrayList<>();
    command.add(Path.of(System.getProperty("java.home"), "bin", "java").toString());
    command.addAll(
        List.of(
            "-ea",
            "-Xcheck:jni",
            "-XX:TieredStopAtLevel=1",
            "-XX:-UsePerfData",
            "-XX:-CreateCoredumpOnCrash"));
    command.add("-XX:ErrorFile=" + Path.of(System.getProperty("java.io.tmpdir"), "hs_err_%p.log"));
    if (Runtime.version().feature() >= FIRST_JAVA_TO_RESTRICT_JNI) {
      command.add("--enable-native-access=ALL-UNNAMED");
    }
    properties.forEach((name, value) -> command.add("-D" + name + "=" + value));
    command.addAll(options);
    command.addAll(program);
    return command;
  }

  private static void dumpThreads(Process process) throws IOException, InterruptedException {
    new ProcessBuilder("sh", "-c", "kill -QUIT " + process.pid()).start().waitFor();
    process.waitFor(1, TimeUnit.SECONDS);
  }

  private static void putOrRemove(Map<String, String> map, String name, Object value) {
    map.compute(name, (key, old) -> Objects.toString(value, null));
  }
}
