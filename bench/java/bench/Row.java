package bench;

import java.util.ArrayList;
import java.util.List;

/** One line of the table: a contender's time, how it compares, and whether that meets a target. */
final class Row {
  static final String HEADER =
      "| Work | ferrocuda | JCuda | Direct | Result | Target | Met |\n|-|-|-|-|-|-|-|";

  /** In place of a target, for a comparison that has none. */
  static final double NO_TARGET = 0;

  private final String label;
  private final Times times;
  private final double nanos;
  private final List<String> results = new ArrayList<>();
  private final List<String> targets = new ArrayList<>();
  private boolean missed;
  private boolean incomplete;

  Row(String label, Times times, String name) {
    this.label = label;
    this.times = times;
    this.nanos = times.median(name);
  }

  /** A row with no times of its own. */
  Row(String label) {
    this(label, new Times(label), Times.OURS);
  }

  /** Compares rates: at least {@code target} times that of the baseline. */
  Row faster(String baseline, double target) {
    double ratio = times.median(baseline) / nanos;
    if (!Double.isNaN(ratio)) {
      note(Units.number(ratio) + "x " + describe(baseline));
    }
    return target == NO_TARGET ? this : target(Units.number(target) + "x", ratio - target);
  }

  /** Compares times: at most {@code limit} nanoseconds above the baseline. */
  Row above(String baseline, double limit) {
    return excessOver(baseline)
        .target("+" + Units.time(limit), limit - (nanos - times.median(baseline)));
  }

  Row excessOver(String baseline) {
    double excess = nanos - times.median(baseline);
    if (!Double.isNaN(excess)) {
      note(describe(baseline) + (excess < 0 ? " " : " +") + Units.time(Math.rint(excess)));
    }
    return this;
  }

  /** Compares times: at most {@code percent} above the baseline. */
  Row slower(String baseline, int percent) {
    double excess = 100 * (nanos / times.median(baseline) - 1);
    if (!Double.isNaN(excess)) {
      note(describe(baseline) + (excess < 0 ? " " : " +") + Units.ratio(excess) + "%");
    }
    return target("+" + percent + "%", percent - excess);
  }

  Row bandwidth(long bytes) {
    return note(Units.number((double) bytes / nanos) + " GB/s");
  }

  Row note(String text) {
    results.add(text);
    return this;
  }

  /** Adds a target, which is met if the margin is not negative and undecided if it is NaN. */
  Row target(String text, double margin) {
    targets.add(text);
    missed |= margin < 0;
    incomplete |= Double.isNaN(margin);
    return this;
  }

  /** Puts the speed-up over JCuda in the chart. */
  Row chart(String section) {
    double ratio = times.median(Times.JCUDA) / nanos;
    if (!Double.isNaN(ratio)) {
      Report.bar(section, label, ratio);
    }
    return this;
  }

  void print() {
    Report.row(
        label,
        Units.time(nanos),
        Units.time(times.median(Times.JCUDA)),
        Units.time(times.median(Times.DIRECT)),
        String.join(", ", results),
        String.join(", ", targets),
        verdict());
  }

  private String verdict() {
    if (targets.isEmpty()) {
      return "";
    }
    if (Settings.SMOKE || (incomplete && !missed)) {
      return "n/a";
    }
    return missed ? Report.MISSED : Report.MET;
  }

  /** Names a baseline, with its time unless a column has that. */
  private String describe(String baseline) {
    boolean hasColumn = baseline.equals(Times.JCUDA) || baseline.equals(Times.DIRECT);
    return hasColumn ? baseline : baseline + " (" + Units.time(times.median(baseline)) + ")";
  }
}
