package bench;

import com.ibm.cuda.Cuda;
import com.ibm.cuda.CudaDevice;
import com.ibm.cuda.CudaException;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.EnumSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.StringJoiner;
import java.util.concurrent.TimeUnit;
import java.util.stream.Collectors;

/**
 * Runs the benchmarks, and prints Markdown: {@code bench.Main [--quick] [--jar JAR] [GROUP...]}.
 *
 * <p>{@code --quick} runs small sizes on the emulator, which tests the benchmarks and measures
 * nothing. {@code --jar} measures another build of the library. {@code -Dbench.direct} is the path
 * of libdirect.so, and {@code -Dbench.emulator} the emulator's. The exit status is 1 if a benchmark
 * failed, and 2 if none could run.
 */
public final class Main {
  private static final int GROUP_LIMIT_SECONDS = 90;

  private Main() {}

  public static void main(String[] arguments) throws Exception {
    Set<Group> groups = new LinkedHashSet<>();
    boolean quick = false;
    for (int i = 0; i < arguments.length; i++) {
      if (arguments[i].equals("--quick")) {
        quick = true;
      } else if (arguments[i].equals("--jar") && i + 1 < arguments.length) {
        replaceLibrary(Path.of(arguments[++i]));
      } else if (Group.named(arguments[i]).isEmpty()) {
        refuse(
            "Usage: bench [--quick] [--jar JAR] [GROUP...]\nGroups: queue "
                + Arrays.stream(Group.values()).map(Group::title).collect(Collectors.joining(" ")));
      } else {
        groups.addAll(Group.named(arguments[i]));
      }
    }
    System.setProperty("bench.quick", String.valueOf(quick));
    describeDevice(quick || groups.equals(Set.of(Group.OVERHEAD)));
    for (Group group : groups.isEmpty() ? EnumSet.allOf(Group.class) : groups) {
      Failures.attempt(group.title(), () -> run(group));
    }
    Failures.exit();
  }

  private static void run(Group group) throws IOException, InterruptedException {
    System.out.println("\n## " + group.title());
    long start = System.nanoTime();
    Process process = group.jvm().start(Group.class, group.name());
    if (!process.waitFor(GROUP_LIMIT_SECONDS, TimeUnit.SECONDS)) {
      process.descendants().forEach(ProcessHandle::destroyForcibly);
      process.destroyForcibly();
    }
    System.out.printf(Locale.ROOT, "%nThe group took %.1f s.%n", (System.nanoTime() - start) / 1e9);
    Contender.require(process.waitFor() == 0, "its JVM exited with " + process.exitValue());
  }

  private static void describeDevice(boolean emulated) throws CudaException {
    for (String property : List.of("bench.direct", "bench.emulator")) {
      if (!Files.isRegularFile(Path.of(System.getProperty(property, "")))) {
        refuse("-D" + property + " does not name a file.");
      }
    }
    if (emulated) {
      System.setProperty("ferrocuda.driver", System.getProperty("bench.emulator"));
    }
    String name = Cuda.getDeviceCount() == 0 ? null : new CudaDevice(0).getName();
    if (name == null || (!emulated && name.startsWith("ferrocuda emulator"))) {
      refuse("Only --quick and the group overhead run without a GPU.\n" + Cuda.describe());
    }
    int cuda = Cuda.getDriverVersion();
    System.out.printf(
        "%s, driver for CUDA %d.%d, %d cores, JDK %s.%n",
        name,
        cuda / 1000,
        cuda % 1000 / 10,
        Runtime.getRuntime().availableProcessors(),
        Runtime.version());
    System.out.println(
        "Times are medians. Direct is the driver called from native code, with the same pageable"
            + " memory.");
  }

  /** Changes the class path that the groups' JVMs get. */
  private static void replaceLibrary(Path jar) throws Exception {
    if (!Files.isRegularFile(jar)) {
      refuse(jar.toAbsolutePath() + " is not a file.");
    }
    Path own = Path.of(Cuda.class.getProtectionDomain().getCodeSource().getLocation().toURI());
    StringJoiner path = new StringJoiner(File.pathSeparator).add(jar.toString());
    for (String entry : System.getProperty("java.class.path").split(File.pathSeparator, -1)) {
      if (Files.exists(Path.of(entry)) && !Files.isSameFile(own, Path.of(entry))) {
        path.add(entry);
      }
    }
    System.setProperty("java.class.path", path.toString());
    System.out.println("The library is " + jar + ".");
  }

  private static void refuse(String reason) {
    System.err.println(reason);
    System.exit(2);
  }
}
