package bench;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.Map;

/** Looks for a mix of host work, kernel length and run length at which ferrocuda loses time. */
final class MatrixBench {
  private static final int[] GAP_MICROS =
      Settings.QUICK ? new int[] {0, 30} : new int[] {0, 3, 10, 30, 100};
  private static final int[] KERNEL_MICROS = {1, 4, 10, 40, 100, 1000};
  private static final int[] LENGTHS = {1, 2, 5, 10, 100, 1000};
  private static final int LONGEST_RUN_MICROS = Settings.scaled(15_000, 1000);
  private static final int MEASURED_AGAIN = 8;

  private MatrixBench() {}

  static void run() {
    // The JIT compiler sees both kinds of run before any counts.
    for (int gap : new int[] {0, 3}) {
      new Cell(gap, 1, 10).measure(400);
    }
    List<String> headings = new ArrayList<>(List.of("Host gap", "Kernel"));
    Arrays.stream(LENGTHS).forEach(length -> headings.add("Run of " + length));
    Table.start(
        "Time over direct's, on "
            + Runtime.getRuntime().availableProcessors()
            + " cores. Runs of more than about "
            + Table.time(1e3 * LONGEST_RUN_MICROS)
            + " are left out.",
        headings);
    List<Cell> cells = new ArrayList<>();
    for (int gap : GAP_MICROS) {
      for (int kernel : KERNEL_MICROS) {
        List<String> row = new ArrayList<>(List.of(gap + " µs", kernel + " µs"));
        for (int length : LENGTHS) {
          // A direct launch takes the host about 4 µs.
          if (length * Math.max(gap + 4, kernel) > LONGEST_RUN_MICROS) {
            row.add("");
          } else {
            Cell cell = new Cell(gap, kernel, length);
            cell.ratio = cell.measure(30);
            cells.add(cell);
            row.add(Table.ratio(cell.ratio));
          }
        }
        Table.print(row);
      }
    }
    // The largest of many short measurements is mostly noise, which a longer one does not repeat.
    Table.start(
        "The worst cells, and each measured again for longer.",
        List.of("Host gap", "Kernel", "Run", "As above", "Again"));
    cells.sort(Comparator.comparingDouble((Cell cell) -> cell.ratio).reversed());
    for (Cell cell : cells.subList(0, MEASURED_AGAIN)) {
      Table.print(
          List.of(
              cell.gap + " µs",
              cell.kernel + " µs",
              String.valueOf(cell.length),
              Table.ratio(cell.ratio),
              Table.ratio(cell.measure(200))));
    }
  }

  private static final class Cell {
    final int gap;
    final int kernel;
    final int length;
    double ratio;

    Cell(int gap, int kernel, int length) {
      this.gap = gap;
      this.kernel = kernel;
      this.length = length;
    }

    double measure(int millis) {
      Launches run = Launches.ofDuration(1000 * kernel, length);
      run.gapNanos = 1000 * gap;
      Map<String, Double> times =
          LaunchBench.againstDirect(run, Ferrocuda.Mode.PLAIN).run(millis, 1);
      return times.get(Table.OURS) / times.get(Table.DIRECT);
    }
  }
}
