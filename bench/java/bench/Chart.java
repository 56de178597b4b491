package bench;

import java.util.ArrayList;
import java.util.DoubleSummaryStatistics;
import java.util.List;
import java.util.Locale;

/**
 * A bar chart of speed-ups over JCuda, on a logarithmic axis. It has no background, and mid-tone
 * colours that can be read on light and dark pages.
 */
final class Chart {
  private static final int WIDTH = 760;
  private static final int LEFT = 270;
  private static final int RIGHT = WIDTH - 60;
  private static final int TOP = 60;
  private static final int PITCH = 22;
  private static final int SECTION_GAP = 12;
  private static final String INK = "#737d8a";
  private static final String FASTER = "#2f81d6";
  private static final String SLOWER = "#d1662b";
  private static final double[] TICKS = {0.1, 0.2, 0.5, 1, 2, 5, 10, 20, 50, 100, 200, 500};

  private final List<Bar> bars = new ArrayList<>();
  private final DoubleSummaryStatistics range = new DoubleSummaryStatistics();

  Chart() {
    range.accept(1);
    range.accept(2);
  }

  void add(String section, String label, double ratio) {
    bars.add(new Bar(section, label, ratio));
    range.accept(ratio);
  }

  boolean isEmpty() {
    return bars.isEmpty();
  }

  String svg(String machine) {
    StringBuilder body = new StringBuilder();
    int y = TOP - SECTION_GAP;
    String section = "";
    for (Bar bar : bars) {
      if (!bar.section.equals(section)) {
        section = bar.section;
        y += SECTION_GAP;
        body.append(text(8, y + 15, "font-weight='600'", section));
      }
      double start = x(Math.min(1, bar.ratio));
      double end = x(Math.max(1, bar.ratio));
      body.append(text(LEFT - 10, y + 15, "text-anchor='end'", bar.label));
      body.append(rectangle(start, y + 3, end - start, 15, bar.ratio < 1 ? SLOWER : FASTER));
      String value = String.format(Locale.ROOT, "%.1f\u00d7", bar.ratio);
      body.append(text(end + 6, y + 15, "font-weight='600'", value));
      y += PITCH;
    }
    StringBuilder axis = new StringBuilder();
    for (double tick : TICKS) {
      if (tick >= range.getMin() && tick <= range.getMax()) {
        axis.append(rectangle(x(tick) - 0.5, TOP, 1, y + 4 - TOP, tick == 1 ? INK : INK + "33"));
        String name = tick == 1 ? "JCuda" : Units.number(tick) + "\u00d7";
        axis.append(text(x(tick), y + 20, "text-anchor='middle'", name));
      }
    }
    String title = "ferrocuda's speed-up over JCuda (logarithmic axis)";
    return String.format(
            Locale.ROOT,
            "<svg xmlns='http://www.w3.org/2000/svg' width='%1$d' height='%2$d'"
                + " viewBox='0 0 %1$d %2$d' role='img' font-family='Helvetica, Arial, sans-serif'"
                + " font-size='13' fill='%3$s'>\n<title>%4$s</title>\n",
            WIDTH,
            y + 30,
            INK,
            title)
        + text(8, 22, "font-size='17' font-weight='600'", title)
        + text(8, 42, "font-size='12'", machine)
        + axis
        + body
        + "</svg>\n";
  }

  private double x(double ratio) {
    double span = Math.log(range.getMax() / range.getMin());
    return LEFT + (RIGHT - LEFT) * Math.log(ratio / range.getMin()) / span;
  }

  private static String text(double x, int y, String attributes, String content) {
    String escaped = content.replace("&", "&amp;").replace("<", "&lt;");
    return String.format(
        Locale.ROOT, "<text x='%.1f' y='%d' %s>%s</text>\n", x, y, attributes, escaped);
  }

  private static String rectangle(double x, int y, double width, int height, String colour) {
    return String.format(
        Locale.ROOT,
        "<rect x='%.1f' y='%d' width='%.1f' height='%d' fill='%s'/>\n",
        x,
        y,
        width,
        height,
        colour);
  }

  private static final class Bar {
    final String section;
    final String label;
    final double ratio;

    Bar(String section, String label, double ratio) {
      this.section = section;
      this.label = label;
      this.ratio = ratio;
    }
  }
}
