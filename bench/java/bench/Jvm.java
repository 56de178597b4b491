package bench;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/** Starts another JVM with this one's class path and its ferrocuda and bench properties. */
final class Jvm {
  private static final String RESULT = "result ";

  private final List<String> command = new ArrayList<>();

  Jvm() {
    flags(Path.of(System.getProperty("java.home"), "bin", "java").toString());
    flags("-cp", System.getProperty("java.class.path"));
    for (String name : System.getProperties().stringPropertyNames()) {
      if (name.startsWith("ferrocuda.") || name.startsWith("bench.")) {
        flags("-D" + name + "=" + System.getProperty(name));
      }
    }
  }

  /** Adds flags, which win over earlier ones. */
  Jvm flags(String... flags) {
    command.addAll(List.of(flags));
    return this;
  }

  ProcessBuilder process(Class<?> main, String... arguments) {
    ProcessBuilder process = new ProcessBuilder(new ArrayList<>(command));
    process.command().add(main.getName());
    process.command().addAll(List.of(arguments));
    return process;
  }

  /** Runs a main class to its end, and gives the number that it passed to {@link #answer}. */
  long ask(Class<?> main, String... arguments) throws IOException, InterruptedException {
    Process process =
        process(main, arguments).redirectError(ProcessBuilder.Redirect.INHERIT).start();
    List<String> results;
    try (BufferedReader output =
        new BufferedReader(new InputStreamReader(process.getInputStream(), UTF_8))) {
      results = output.lines().filter(line -> line.startsWith(RESULT)).collect(Collectors.toList());
    }
    int status = process.waitFor();
    Contender.require(
        status == 0 && results.size() == 1, "a fresh JVM exited with " + status + "; see the log");
    return Long.parseLong(results.get(0).substring(RESULT.length()));
  }

  static void answer(long value) {
    System.out.print(RESULT);
    System.out.println(value);
  }

  /** Repeats a round of fresh JVMs three times, or fewer where they are slow to start. */
  static void rounds(Action round) throws Exception {
    long deadline = System.nanoTime() + 6_000_000_000L;
    for (int i = 0; i < Settings.scaled(3, 1) && System.nanoTime() - deadline < 0; i++) {
      round.run();
    }
  }

  /** The first two processors that this process may use, as a list for taskset. */
  static String twoCores() throws IOException {
    String key = "Cpus_allowed_list:";
    return Files.readAllLines(Path.of("/proc/self/status")).stream()
        .filter(line -> line.startsWith(key))
        .flatMap(line -> Arrays.stream(line.substring(key.length()).trim().split(",")))
        .map(range -> Arrays.stream(range.split("-")).mapToInt(Integer::parseInt).toArray())
        .flatMapToInt(ends -> IntStream.rangeClosed(ends[0], ends[ends.length - 1]))
        .limit(2)
        .mapToObj(Integer::toString)
        .collect(Collectors.joining(","));
  }
}
