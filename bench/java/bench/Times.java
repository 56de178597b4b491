package bench;

import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;

/** The samples of one benchmark, in nanoseconds an operation, by contender. */
final class Times {
  static final String OURS = "ferrocuda";
  static final String JCUDA = "JCuda";
  static final String DIRECT = "direct";

  private final String label;
  private final Map<String, List<Double>> samples = new LinkedHashMap<>();

  Times(String label) {
    this.label = label;
  }

  void add(String name, double nanos) {
    samples.computeIfAbsent(name, key -> new ArrayList<>()).add(nanos);
  }

  /** Gives NaN for a contender that failed or did not take part. */
  double median(String name) {
    double[] sorted =
        samples.getOrDefault(name, List.of()).stream().mapToDouble(x -> x).sorted().toArray();
    int count = sorted.length;
    return count == 0 ? Double.NaN : (sorted[(count - 1) / 2] + sorted[count / 2]) / 2;
  }

  /** Starts the table's row for ferrocuda. */
  Row row() {
    return new Row(label, this, OURS);
  }

  /** Starts the row for one of several ways to use ferrocuda. */
  Row row(String name) {
    return new Row(label + ", " + name, this, name);
  }

  /** Writes every sample to the log, where the spread can be read. */
  void log() {
    samples.forEach(
        (name, nanos) ->
            System.err.println(
                nanos.stream()
                    .map(Units::time)
                    .collect(Collectors.joining(", ", label + ", " + name + ": ", ""))));
  }
}
