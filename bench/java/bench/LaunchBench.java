package bench;

import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;

/** Plain launches, in the three styles. */
final class LaunchBench {
  /** How far above the direct call a launch may be. */
  static final double LAUNCH_LIMIT_NANOS = 250;

  private static final double BIND_LIMIT_NANOS = 100;
  private static final String VARARGS = "Object...";
  private static final String BIND = "bind";
  private static final List<Map.Entry<String, Rig.Style>> STYLES =
      List.of(
          Map.entry(VARARGS, Shape::varargs),
          Map.entry("Parameters", Shape::parameters),
          Map.entry(BIND, Shape::bound));

  private static final String BARE = "bare JNI call";

  private LaunchBench() {}

  static void onDevice() {
    for (Shape shape : List.of(Shape.FOUR, Shape.SIXTEEN)) {
      Series series = new Series(shape, 2000, 1);
      Race race = new Race(shape.label);
      for (Map.Entry<String, Rig.Style> style : STYLES) {
        race.add(style.getKey(), () -> new Rig(series, null).styled(style.getValue()));
      }
      race.add(Times.DIRECT, () -> Direct.launches(series, Direct.DEFAULT_STREAM));
      race.add(Times.JCUDA, () -> Jcuda.get().launches(series));
      race.add(BARE, () -> Direct.launchesOneByOne(series));
      // The driver drifts within a tenth of a second, so turns are many and short.
      Times times = race.run(101, 6);
      print(times, true);
      times.row(BARE).excessOver(Times.DIRECT).print();
    }
  }

  static void overhead() throws Exception {
    for (Shape shape : List.of(Shape.FOUR, Shape.SIXTEEN, Shape.BUFFERS, Shape.STRUCT)) {
      Series series = new Series(shape, 5_000, 1);
      overhead(shape.label, series, 1, () -> new Rig(series, null));
    }
    Series series = new Series(Shape.FOUR, 50_000, 1);
    overhead("4 threads", series, 4, () -> new Rig(series, null));
    // One kernel and one set of buffers for all is the worst case for contention.
    Rig shared = new Rig(series, null);
    overhead("4 threads sharing", series, 4, () -> shared);
  }

  private static void overhead(String label, Series series, int threads, Callable<Rig> rigs) {
    Race race = new Race(label);
    for (Map.Entry<String, Rig.Style> style : STYLES) {
      race.add(style.getKey(), () -> spread(threads, () -> rigs.call().styled(style.getValue())));
    }
    race.add(
        Times.DIRECT, () -> spread(threads, () -> Direct.launches(series, Direct.DEFAULT_STREAM)));
    print(race.run(9, 20), false);
  }

  private static Contender spread(int threads, Callable<Contender> factory) throws Exception {
    return threads == 1 ? factory.call() : Contender.onThreads(threads, factory);
  }

  private static void print(Times times, boolean againstJcuda) {
    for (Map.Entry<String, Rig.Style> style : STYLES) {
      String name = style.getKey();
      Row row = times.row(name);
      if (name.equals(BIND)) {
        row.above(VARARGS, BIND_LIMIT_NANOS);
      } else {
        row.above(Times.DIRECT, LAUNCH_LIMIT_NANOS);
      }
      if (againstJcuda) {
        row.faster(Times.JCUDA, name.equals(BIND) ? Row.NO_TARGET : 2);
      }
      if (name.equals(VARARGS)) {
        row.chart("Launch");
      }
      row.print();
    }
  }
}
