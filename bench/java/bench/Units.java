package bench;

import java.math.BigDecimal;
import java.math.MathContext;
import java.util.Locale;

/** Short forms of numbers, times and sizes. */
final class Units {
  private static final String[] TIMES = {"ns", "\u00b5s", "ms", "s"};
  private static final String[] SIZES = {"B", "KiB", "MiB", "GiB"};

  private Units() {}

  /** Three significant digits, or a dash for a figure that is missing. */
  static String number(double value) {
    if (!Double.isFinite(value)) {
      return "-";
    }
    return new BigDecimal(value).round(new MathContext(3)).stripTrailingZeros().toPlainString();
  }

  static String ratio(double value) {
    return Double.isFinite(value) ? String.format(Locale.ROOT, "%.2f", value) : "-";
  }

  static String time(double nanos) {
    return Double.isNaN(nanos) ? "" : inUnits(nanos, 1000, TIMES);
  }

  static String size(long bytes) {
    return inUnits((double) bytes, 1024, SIZES);
  }

  private static String inUnits(double value, int step, String[] units) {
    int unit = 0;
    for (; Math.abs(value) >= step && unit < units.length - 1; unit++) {
      value /= step;
    }
    return number(value) + " " + units[unit];
  }
}
