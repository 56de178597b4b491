package bench;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.PrintStream;
import java.util.List;

/** The groups of benchmarks. Each constant runs in a JVM of its own, through {@link #main}. */
enum Group {
  LAUNCH("launch", "per launch, sustained", LaunchBench::onDevice),
  OVERHEAD("overhead", "emulator whose launch does nothing", LaunchBench::overhead),
  COPY("copy", "float[]; direct is pinned", CopyBench::arrays),
  KINDS("kinds", "time over float[]'s, by size", KindsBench::run),
  THREADS("guest", "8 threads at once", CopyBench::onThreads),
  TWO_CORES("guest", "on 2 cores", CopyBench::onTwoCores),
  PAUSE("pause", "longest, of an allocating thread, G1", PauseBench::run),
  ALLOC("alloc", "allocate and close", JobBench::allocation),
  JOB("job", "saxpy, allocation to release", JobBench::saxpy),
  BATCH("batch", "per launch", BatchBench::batches),
  GRAPH("graph", "per kernel", BatchBench::graphs),
  ASYNC("async", "pinned copies on a stream", CopyBench::asynchronous),
  MISC("misc", "each waited for", MiscBench::run),
  COMPILE("compile", "source to call", CompileBench::run);

  static final String IDLE_LAUNCH_VARIABLE = "FERROCUDA_EMULATOR_IDLE_LAUNCH";

  /** The name on the command line, which two constants may share. */
  final String title;

  final String caption;

  @SuppressWarnings("ImmutableEnumChecker") // References to static methods hold no state.
  private final Action benchmarks;

  Group(String title, String caption, Action benchmarks) {
    this.title = title;
    this.caption = caption;
    this.benchmarks = benchmarks;
  }

  /** Prepares the JVM that runs this group. */
  ProcessBuilder process(String emulator) throws IOException {
    // The pause group's heap has little room beside its 1 GiB array. A small young generation
    // collects often, and soon stops touching fresh pages.
    String heap = this == PAUSE ? "1280m" : "4g";
    Jvm jvm = new Jvm().flags("-XX:+UseG1GC", "-Xms" + heap, "-Xmx" + heap, "-Xmn32m");
    if (this == OVERHEAD) {
      jvm.flags("-Dferrocuda.driver=" + emulator, "-Dbench.jcuda=false");
    }
    ProcessBuilder process = jvm.process(Group.class, name());
    process.environment().remove(IDLE_LAUNCH_VARIABLE);
    if (this == OVERHEAD) {
      process.environment().put(IDLE_LAUNCH_VARIABLE, "1");
    }
    if (this == TWO_CORES) {
      process.command().addAll(0, List.of("taskset", "-c", Jvm.twoCores()));
    }
    return process;
  }

  public static void main(String[] arguments) {
    System.setErr(new PrintStream(System.err, true, UTF_8));
    Group group = valueOf(arguments[0]);
    System.err.println("== " + group.title + ": " + group.caption);
    Report.attempt(group.title, group.benchmarks);
    System.exit(0);
  }
}
