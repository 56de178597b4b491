package bench;

import java.math.BigDecimal;
import java.math.MathContext;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;

/** Prints a Markdown table a row at a time, so that a run that is cut short leaves its results. */
final class Table {
  static final String OURS = "ferrocuda";
  static final String DIRECT = "Direct";
  static final String PINNED = "Direct, pinned";
  static final String JCUDA = "JCuda";

  private final String[] others;

  /** Starts a table that compares ferrocuda with the direct calls, and with these others. */
  Table(String caption, String... others) {
    this.others = others;
    List<String> headings = new ArrayList<>(List.of("Work", OURS, DIRECT));
    headings.addAll(List.of(others));
    headings.add(Settings.IDLE_DRIVER ? "Cost over direct" : "Speed over direct");
    start(caption, headings);
  }

  /** Adds a row for each contender that stands for ferrocuda under a name of its own. */
  void rows(String label, Map<String, Double> times, Collection<String> ours) {
    for (String name : ours) {
      Map<String, Double> renamed = new HashMap<>(times);
      renamed.put(OURS, times.get(name));
      row(label + ", " + name, renamed);
    }
  }

  void row(String label, Map<String, Double> times) {
    List<String> cells =
        new ArrayList<>(List.of(label, time(times.get(OURS)), time(times.get(DIRECT))));
    for (String name : others) {
      cells.add(times.containsKey(name) ? time(times.get(name)) : "");
    }
    double ours = times.get(OURS);
    double direct = times.get(DIRECT);
    cells.add(Settings.IDLE_DRIVER ? time(ours - direct) : ratio(direct / ours));
    print(cells);
  }

  static void start(String caption, List<String> headings) {
    System.out.println("\n" + caption + "\n");
    print(headings);
    System.out.println("|-".repeat(headings.size()) + "|");
  }

  static void print(List<String> cells) {
    System.out.println("| " + String.join(" | ", cells) + " |");
  }

  static String ratio(double ratio) {
    return Double.isNaN(ratio) ? "failed" : String.format(Locale.ROOT, "%.2fx", ratio);
  }

  static String time(double nanos) {
    return Double.isNaN(nanos) ? "failed" : inUnits(nanos, 1000, "ns", "µs", "ms", "s");
  }

  static String size(long bytes) {
    return inUnits((double) bytes, 1024, "B", "KiB", "MiB", "GiB");
  }

  private static String inUnits(double value, int factor, String... units) {
    int unit = 0;
    for (; value >= factor && unit < units.length - 1; unit++) {
      value /= factor;
    }
    return new BigDecimal(value, new MathContext(3)).stripTrailingZeros().toPlainString()
        + " "
        + units[unit];
  }
}
