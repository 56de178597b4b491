package bench;

import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;

/** One way to do a row's work. */
final class Contender {
  /** Does the work once, and waits until the device has finished it. */
  final Action run;

  /** Follows the last turn: throws if the results are wrong, and releases what the runs used. */
  final Action finish;

  /** Comes before each turn, and is not timed. */
  Action prepare = () -> {};

  Contender(Action run, Action finish) {
    this.run = run;
    this.finish = finish;
  }

  /** A contender whose run is the runs of that many contenders at once, each on its own thread. */
  static Contender onThreads(int threads, Callable<Contender> factory) throws Exception {
    if (threads == 1) {
      return factory.call();
    }
    List<Contender> parts = new ArrayList<>();
    List<Callable<Contender>> runs = new ArrayList<>();
    for (int i = 0; i < threads; i++) {
      Contender part = factory.call();
      parts.add(part);
      runs.add(
          () -> {
            part.run.run();
            return part;
          });
    }
    ExecutorService pool = Executors.newFixedThreadPool(threads);
    return new Contender(
        () -> {
          for (Future<Contender> run : pool.invokeAll(runs)) {
            run.get();
          }
        },
        () -> {
          pool.shutdown();
          for (Contender part : parts) {
            part.finish.run();
          }
        });
  }

  static void require(boolean condition, String failure) {
    if (!condition) {
      throw new IllegalStateException(failure);
    }
  }
}
