package com.ibm.cuda.support;

import static java.util.stream.Collectors.toList;
import static org.junit.jupiter.api.Assertions.assertTrue;

import com.ibm.cuda.Cuda;
import java.util.List;

/** What {@link Cuda#describe} says about the queue. */
public final class Queueing {
  /** How a device's line ends when it queues. */
  public static final String ON = "queues work";

  private static final String OFF = "does not queue work (";

  private Queueing() {}

  /** Returns whether this process may queue at all. Sharing stops the queue only for a while. */
  public static boolean isAllowed() {
    return Cuda.describe()
        .lines()
        .noneMatch(line -> line.contains(OFF) && !line.contains("shared"));
  }

  /** Returns the end of a device's line: {@link #ON}, or the reason why it does not queue. */
  public static String of(int device) {
    String text = Cuda.describe();
    List<String> lines =
        text.lines()
            .filter(line -> line.endsWith("; " + ON) || line.contains("; " + OFF))
            .collect(toList());
    assertTrue(device < lines.size(), () -> "nothing is said about the queue in: " + text);
    String line = lines.get(device);
    return line.endsWith(ON)
        ? ON
        : line.substring(line.indexOf(OFF) + OFF.length(), line.lastIndexOf(')'));
  }
}
