package runner;

import java.io.IOException;
import java.io.PrintStream;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Timer;
import java.util.TimerTask;
import java.util.TreeMap;
import java.util.concurrent.TimeoutException;
import org.junit.platform.engine.TestExecutionResult;
import org.junit.platform.engine.support.descriptor.ClassSource;
import org.junit.platform.engine.support.descriptor.MethodSource;
import org.junit.platform.launcher.TestExecutionListener;
import org.junit.platform.launcher.TestIdentifier;
import org.junit.platform.launcher.TestPlan;

/**
 * Reports the suite as it runs, so that a crash or a hang loses nothing: a line for each class, and
 * each failure at once. The name of the running test and the closing summary go to files in the
 * folder named by {@code runner.results}.
 */
public final class Progress implements TestExecutionListener {
  /** A test that hangs in the driver usually holds up all later ones, so the run ends early. */
  private static final int MOST_TIME_OUTS = 2;

  private static final long EXIT_LIMIT_MILLIS = 30_000;
  private static final int FRAMES = 6;

  private final PrintStream out = System.out;
  private final List<String> failures = new ArrayList<>();
  private final Map<String, Long> skipped = new TreeMap<>();
  private TestPlan plan;
  private long classStart;
  private int passedBeforeClass;
  private int passed;
  private int timeOuts;

  /** Called by JUnit's service loader. */
  public Progress() {}

  @Override
  public void testPlanExecutionStarted(TestPlan testPlan) {
    plan = testPlan;
  }

  @Override
  public synchronized void executionStarted(TestIdentifier test) {
    if (isTopLevelClass(test)) {
      classStart = System.nanoTime();
      passedBeforeClass = passed;
    }
    write("running.txt", List.of(name(test)));
  }

  @Override
  public synchronized void executionSkipped(TestIdentifier test, String reason) {
    long inside = plan.getDescendants(test).stream().filter(TestIdentifier::isTest).count();
    skipped.merge(String.valueOf(reason), Math.max(1, inside), Long::sum);
  }

  @Override
  public synchronized void executionFinished(TestIdentifier test, TestExecutionResult result) {
    Throwable thrown = result.getThrowable().orElse(null);
    if (result.getStatus() == TestExecutionResult.Status.FAILED) {
      failed(name(test), thrown);
    } else if (result.getStatus() == TestExecutionResult.Status.ABORTED) {
      executionSkipped(test, thrown.getMessage());
    } else if (test.isTest()) {
      passed++;
    }
    if (isTopLevelClass(test)) {
      double seconds = (System.nanoTime() - classStart) / 1e9;
      int ok = passed - passedBeforeClass;
      out.println(String.format(Locale.ROOT, "%-30s %4d ok %6.1f s", name(test), ok, seconds));
    }
  }

  @Override
  public synchronized void testPlanExecutionFinished(TestPlan testPlan) {
    writeSummary();
    TimerTask giveUp =
        new TimerTask() {
          @Override
          public void run() {
            halt("the JVM did not exit after the last test");
          }
        };
    new Timer("exit watch", true).schedule(giveUp, EXIT_LIMIT_MILLIS);
  }

  private void failed(String name, Throwable thrown) {
    failures.add(name + ": " + shorten(thrown.toString().replaceAll("\\s+", " "), 200));
    out.println("FAILED " + name);
    for (Throwable cause = thrown; cause != null; cause = cause.getCause()) {
      print(cause);
      Arrays.stream(cause.getSuppressed()).limit(3).forEach(this::print);
    }
    if (thrown instanceof TimeoutException && ++timeOuts == MOST_TIME_OUTS) {
      halt(timeOuts + " tests timed out, so the rest were not run");
    }
  }

  private void print(Throwable thrown) {
    out.println("  " + shorten(thrown.toString(), 2500).replace("\n", "\n    "));
    printFrames(thrown.getStackTrace());
  }

  private void printFrames(StackTraceElement[] frames) {
    Arrays.stream(frames)
        .filter(frame -> !frame.getClassName().matches("(org\\.junit|java|jdk)\\..*"))
        .limit(FRAMES)
        .forEach(frame -> out.println("      at " + frame));
  }

  private synchronized void halt(String why) {
    Thread.getAllStackTraces()
        .forEach(
            (thread, frames) -> {
              out.println("  Thread " + thread.getName() + ": " + thread.getState());
              printFrames(frames);
            });
    failures.add(why);
    writeSummary();
    Runtime.getRuntime().halt(1);
  }

  private void writeSummary() {
    List<String> lines = new ArrayList<>();
    skipped.forEach((reason, count) -> lines.add("Skipped " + count + ": " + shorten(reason, 200)));
    failures.forEach(failure -> lines.add("FAILED " + failure));
    long skips = skipped.values().stream().mapToLong(Long::longValue).sum();
    lines.add(passed + " passed, " + failures.size() + " failed, " + skips + " skipped");
    write("summary.txt", lines);
  }

  private static void write(String file, List<String> lines) {
    try {
      Files.write(Path.of(System.getProperty("runner.results"), file), lines);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private boolean isTopLevelClass(TestIdentifier test) {
    return test.getSource().orElse(null) instanceof ClassSource
        && plan.getParent(test).map(plan.getRoots()::contains).orElse(false);
  }

  private static String name(TestIdentifier test) {
    Object source = test.getSource().orElse(null);
    if (!(source instanceof MethodSource)) {
      return test.getDisplayName();
    }
    MethodSource method = (MethodSource) source;
    String name = method.getClassName().replaceFirst(".*\\.", "") + "#" + method.getMethodName();
    return test.getDisplayName().startsWith(method.getMethodName())
        ? name
        : name + " " + shorten(test.getDisplayName(), 80);
  }

  private static String shorten(String text, int length) {
    return text.length() <= length ? text : text.substring(0, length) + "...";
  }
}
