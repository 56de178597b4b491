package bench;

import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/** Starts another JVM with this one's class path and its ferrocuda and bench properties. */
final class Jvm {
  private static final String ANSWER = "answer ";

  final ProcessBuilder process = new ProcessBuilder().inheritIO();

  /** The options win over the defaults. */
  Jvm(String... options) {
    List<String> command = process.command();
    command.add(Path.of(System.getProperty("java.home"), "bin", "java").toString());
    // A small young generation soon stops touching fresh pages, whose faults would be timed.
    command.addAll(
        List.of(
            "-XX:+UseG1GC",
            "-Xms4g",
            "-Xmx4g",
            "-Xmn32m",
            "--class-path",
            System.getProperty("java.class.path")));
    if (Runtime.version().feature() >= 24) {
      command.add("--enable-native-access=ALL-UNNAMED");
    }
    for (String name : System.getProperties().stringPropertyNames()) {
      if (name.startsWith("ferrocuda.") || name.startsWith("bench.")) {
        command.add("-D" + name + "=" + System.getProperty(name));
      }
    }
    command.addAll(List.of(options));
  }

  /** Confines the JVM to the first two processors that this one may use. */
  Jvm onTwoCores() throws IOException {
    String allowed =
        Files.readString(Path.of("/proc/self/status"))
            .replaceFirst("(?s).*Cpus_allowed_list:\\s*(\\S+).*", "$1");
    String cores =
        Arrays.stream(allowed.split(","))
            .map(range -> Arrays.stream(range.split("-")).mapToInt(Integer::parseInt).toArray())
            .flatMapToInt(ends -> IntStream.rangeClosed(ends[0], ends[ends.length - 1]))
            .limit(2)
            .mapToObj(Integer::toString)
            .collect(Collectors.joining(","));
    process.command().addAll(0, List.of("taskset", "-c", cores));
    return this;
  }

  Process start(Class<?> main, String... arguments) throws IOException {
    process.command().add(main.getName());
    process.command().addAll(List.of(arguments));
    return process.start();
  }

  /** Runs a main class to its end, and gives the numbers that it passed to {@link #answer}. */
  List<Double> ask(Class<?> main, String... arguments) throws IOException, InterruptedException {
    process.redirectOutput(ProcessBuilder.Redirect.PIPE);
    Process child = start(main, arguments);
    String output = new String(child.getInputStream().readAllBytes(), StandardCharsets.UTF_8);
    Contender.require(child.waitFor() == 0, main.getSimpleName() + " failed: " + output);
    return output
        .lines()
        .filter(line -> line.startsWith(ANSWER))
        .map(line -> Double.valueOf(line.substring(ANSWER.length())))
        .collect(Collectors.toList());
  }

  static void answer(double value) {
    System.out.println(ANSWER + value);
  }
}
