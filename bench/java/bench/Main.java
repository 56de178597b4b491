package bench;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.ibm.cuda.Cuda;
import com.ibm.cuda.CudaDevice;
import com.ibm.cuda.CudaException;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * Runs the benchmarks: {@code bench.Main [--smoke] [--out DIR] [GROUP...]}.
 *
 * <p>It prints one table, and writes that, a chart and a log of every sample to DIR. The exit
 * status is 1 if a benchmark failed and 2 if none could run; a missed target is only reported.
 * {@code -Dbench.direct} is the path of libdirect.so and {@code -Dbench.emulator} the emulator's.
 */
public final class Main {
  private static final int GROUP_LIMIT_SECONDS = 90;

  private final List<Group> groups = new ArrayList<>();
  private final List<String> lines = new ArrayList<>();
  private final Chart chart = new Chart();
  private final String emulator = System.getProperty("bench.emulator");
  private Path out = Path.of("build", "bench");
  private boolean smoke;

  private Main(String[] arguments) {
    for (int i = 0; i < arguments.length; i++) {
      if (arguments[i].equals("--smoke")) {
        smoke = true;
      } else if (arguments[i].equals("--out") && i + 1 < arguments.length) {
        out = Path.of(arguments[++i]);
      } else {
        select(arguments[i]);
      }
    }
    if (groups.isEmpty()) {
      groups.addAll(List.of(Group.values()));
    }
  }

  public static void main(String[] arguments) throws Exception {
    System.exit(new Main(arguments).run() ? 0 : 1);
  }

  private void select(String title) {
    List<Group> all = List.of(Group.values());
    if (!groups.addAll(
        all.stream().filter(group -> group.title.equals(title)).collect(Collectors.toList()))) {
      refuse(
          "Unknown argument "
              + title
              + "\nUsage: bench.Main [--smoke] [--out DIR] [GROUP...]\nGroups: "
              + all.stream().map(group -> group.title).distinct().collect(Collectors.joining(" ")));
    }
  }

  private boolean run() throws Exception {
    long start = System.nanoTime();
    String device = chooseDevice();
    Files.createDirectories(out);
    Path log = Files.write(out.resolve("bench.log"), new byte[0]);
    Path scratch = Files.createTempDirectory("ferrocuda-bench");
    System.setProperty("bench.scratch", scratch.toString());
    System.setProperty("bench.smoke", String.valueOf(smoke));
    System.setProperty("ferrocuda.cache", scratch.resolve("cache").toString());

    String machine = describe(device);
    print(
        machine
            + (smoke
                ? ". Smoke run: the times mean nothing."
                : ". Medians; 2x means twice the rate."));
    print("\n" + Row.HEADER);
    try {
      for (Group group : groups) {
        runGroup(group, scratch.resolve("rows"), log);
      }
    } finally {
      try (Stream<Path> files = Files.walk(scratch)) {
        files.sorted(Comparator.reverseOrder()).forEach(file -> file.toFile().delete());
      }
    }
    print(
        String.format(
            "%n%d met, %d missed, %d failed, in %d s.",
            count(Report.MET), count(Report.MISSED), count(Report.FAILED), secondsSince(start)));
    if (!chart.isEmpty()) {
      Files.writeString(out.resolve("speedup.svg"), chart.svg(machine));
    }
    boolean passed = count(Report.FAILED) == 0;
    if (!passed) {
      System.err.println("The failures are in full in " + log);
    }
    return passed;
  }

  /** Points the library at the emulator if no group needs a GPU, and gives the device's name. */
  private String chooseDevice() throws CudaException {
    requireFile("bench.direct", "libdirect.so, built from bench/direct");
    if (smoke || groups.contains(Group.OVERHEAD)) {
      requireFile("bench.emulator", "the emulator's libcuda.so.1");
    }
    boolean needsGpu = !smoke && groups.stream().anyMatch(group -> group != Group.OVERHEAD);
    if (!needsGpu) {
      System.setProperty("ferrocuda.driver", emulator);
    }
    String name = Cuda.getDeviceCount() == 0 ? null : new CudaDevice(0).getName();
    if (name == null || (needsGpu && name.startsWith("ferrocuda emulator"))) {
      refuse(
          "The benchmarks need a GPU; only the group overhead and --smoke run without one.\n"
              + Cuda.describe());
    }
    return name;
  }

  private static String describe(String device) throws CudaException, IOException {
    int cuda = Cuda.getDriverVersion();
    Path module = Path.of("/proc/driver/nvidia/version");
    String release =
        Files.isReadable(module)
            ? Arrays.stream(Files.readString(module).split("\\s+"))
                .filter(word -> word.matches("\\d{3,}(\\.\\d+)+"))
                .findFirst()
                .map(word -> word + " ")
                .orElse("")
            : "";
    return String.format(
        "%s, driver %sfor CUDA %d.%d, %d cores, JDK %s",
        device,
        release,
        cuda / 1000,
        cuda % 1000 / 10,
        Runtime.getRuntime().availableProcessors(),
        System.getProperty("java.version"));
  }

  private void runGroup(Group group, Path rows, Path log) throws IOException, InterruptedException {
    long start = System.nanoTime();
    Files.write(rows, new byte[0]);
    String trouble;
    try {
      trouble =
          await(
              group
                  .process(emulator)
                  .redirectOutput(rows.toFile())
                  .redirectError(ProcessBuilder.Redirect.appendTo(log.toFile()))
                  .start());
    } catch (IOException e) {
      trouble = e.getMessage();
    }
    print(
        Report.format(
            "**" + group.title + "**: " + group.caption + " (" + secondsSince(start) + " s)"));
    List<String> stray = new ArrayList<>();
    for (String line : new String(Files.readAllBytes(rows), UTF_8).split("\n", -1)) {
      if (line.startsWith(Report.ROW)) {
        print(line);
      } else if (line.startsWith(Report.BAR)) {
        String[] fields = line.split("\t", -1);
        chart.add(fields[1], fields[2], Double.parseDouble(fields[3]));
      } else {
        stray.add(line);
      }
    }
    Files.write(log, stray, StandardOpenOption.APPEND);
    if (!trouble.isEmpty()) {
      print(Report.formatFailure(group.title, trouble));
    }
  }

  /** Waits for a group's JVM, and says what went wrong with it, if anything did. */
  private static String await(Process process) throws InterruptedException {
    if (!process.waitFor(GROUP_LIMIT_SECONDS, TimeUnit.SECONDS)) {
      process.descendants().forEach(ProcessHandle::destroyForcibly);
      process.destroyForcibly().waitFor();
      return "stopped after " + GROUP_LIMIT_SECONDS + " s";
    }
    return process.exitValue() == 0 ? "" : "the JVM exited with " + process.exitValue();
  }

  /** Prints a line and saves the table so far, so that a run cut short leaves its results. */
  private void print(String line) throws IOException {
    Report.OUT.println(line);
    lines.add(line);
    Files.write(out.resolve("results.md"), lines);
  }

  private long count(String verdict) {
    return lines.stream().filter(line -> line.endsWith("| " + verdict + " |")).count();
  }

  private static long secondsSince(long start) {
    return Math.round((double) (System.nanoTime() - start) / 1e9);
  }

  private static void requireFile(String property, String what) {
    if (!Files.isRegularFile(Path.of(System.getProperty(property, "")))) {
      refuse("Set -D" + property + " to the path of " + what + ".");
    }
  }

  private static void refuse(String reason) {
    System.err.println(reason);
    System.exit(2);
  }
}
