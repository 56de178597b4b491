package bench;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.PrintStream;
import java.util.HashSet;
import java.util.Set;

/** What a measuring JVM writes: rows and bars on standard output, the log on standard error. */
final class Report {
  static final String ROW = "|";
  static final String BAR = "bar\t";
  static final String MET = "met";
  static final String MISSED = "MISSED";
  static final String FAILED = "FAILED";

  static final PrintStream OUT = new PrintStream(System.out, true, UTF_8);

  private static final int LONGEST_CAUSE = 160;
  private static final Set<String> causes = new HashSet<>();

  private Report() {}

  static String format(String... cells) {
    return ("| " + String.join(" | ", cells) + " |").replace("  ", " ");
  }

  static String formatFailure(String label, String cause) {
    return format(label, "", "", "", cause, "", FAILED);
  }

  static void row(String... cells) {
    OUT.println(format(cells));
  }

  static void bar(String section, String label, double ratio) {
    OUT.println(BAR + section + "\t" + label + "\t" + ratio);
  }

  /** Runs the action, and reports its failure in place of throwing. */
  static void attempt(String label, Action action) {
    try {
      action.run();
    } catch (Exception | LinkageError | OutOfMemoryError e) {
      failure(label, e);
    }
  }

  /** Logs a failure, and gives it a row unless an earlier one had the same cause. */
  static synchronized void failure(String label, Throwable failure) {
    System.err.println(label + " failed:");
    failure.printStackTrace(System.err);
    Throwable root = failure;
    while (root.getCause() != null) {
      root = root.getCause();
    }
    String cause =
        (root.getClass().getSimpleName() + ": " + root.getMessage()).replaceAll("[\\s|]+", " ");
    if (causes.add(cause)) {
      OUT.println(
          formatFailure(label, cause.substring(0, Math.min(cause.length(), LONGEST_CAUSE))));
    }
  }
}
