package bench;

import java.io.FileDescriptor;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.PrintStream;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.util.EnumSet;
import java.util.Locale;
import java.util.Set;

/** The groups of benchmarks. Each runs in a JVM of its own, through {@link #main}. */
enum Group {
  LAUNCH(LaunchBench::plain),
  LENGTH(LaunchBench::byKernelLength),
  JOB(JobBench::saxpy),
  PROGRAMS(ProgramBench::run),
  MATRIX(MatrixBench::run),
  MATRIX_2_CORES(MatrixBench::run),
  BATCH(LaunchBench::batchesAndGraphs),
  COPY(CopyBench::run),
  COPY_2_CORES(CopyBench::onTwoCores),
  KINDS(() -> new KindsBench().run()),
  ALLOC(JobBench::allocation),
  SERVICE(ServiceBench::run),
  WAIT(WaitBench::run),
  PAUSE(PauseBench::measure),
  COMPILE(CompileBench::run),
  OVERHEAD(LaunchBench::overhead);

  @SuppressWarnings("ImmutableEnumChecker") // References to static methods hold no state.
  private final Action benchmarks;

  Group(Action benchmarks) {
    this.benchmarks = benchmarks;
  }

  /**
   * The groups that a word of the command line names. "queue" names those that measure the queue.
   */
  static Set<Group> named(String word) {
    Set<Group> groups = EnumSet.allOf(Group.class);
    groups.removeIf(group -> !group.title().equals(word));
    return word.equals("queue") ? EnumSet.range(LAUNCH, MATRIX_2_CORES) : groups;
  }

  String title() {
    return name().toLowerCase(Locale.ROOT).replace('_', '-');
  }

  /** Prepares the JVM that runs this group. */
  Jvm jvm() throws IOException {
    // The pause group's heap has little room beside its array of 1 GiB.
    Jvm jvm = this == PAUSE ? new Jvm("-Xms1280m", "-Xmx1280m") : new Jvm();
    if (this == OVERHEAD) {
      jvm =
          new Jvm(
              "-Dferrocuda.driver=" + System.getProperty("bench.emulator"),
              "-Dferrocuda.queue=false",
              "-Dbench.idle=true");
      jvm.process.environment().put("FERROCUDA_EMULATOR_IDLE_LAUNCH", "1");
    }
    if (Boolean.getBoolean("bench.quick")) {
      // JCuda links to libcuda.so.1, and so finds the emulator only this way.
      Path emulator = Path.of(System.getProperty("bench.emulator")).toAbsolutePath();
      jvm.process
          .environment()
          .merge(
              "LD_LIBRARY_PATH",
              emulator.getParent().toString(),
              (old, folder) -> folder + ":" + old);
    }
    return this == MATRIX_2_CORES || this == COPY_2_CORES ? jvm.onTwoCores() : jvm;
  }

  public static void main(String[] arguments) {
    System.setOut(
        new PrintStream(new FileOutputStream(FileDescriptor.out), true, StandardCharsets.UTF_8));
    Failures.attempt(arguments[0], valueOf(arguments[0]).benchmarks);
    Failures.exit();
  }
}
