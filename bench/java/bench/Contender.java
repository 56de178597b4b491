package bench;

import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;

/** One way of doing a benchmark's work, and the proof that it was done. */
final class Contender {
  /** How many operations one run of {@link #work} holds. */
  final int operations;

  /** The timed part. The device has finished when it returns. */
  final Action work;

  /** Wipes the results, so that {@link #check} cannot pass on what was there before. */
  final Action reset;

  final Action check;

  Action beforeEachRound = Action.NOTHING;
  Action release = Action.NOTHING;

  Contender(int operations, Action work, Action reset, Action check) {
    this.operations = operations;
    this.work = work;
    this.reset = reset;
    this.check = check;
  }

  Contender beforeEachRound(Action action) {
    beforeEachRound = action;
    return this;
  }

  Contender closing(AutoCloseable resource) {
    release = release.then(resource::close);
    return this;
  }

  /** Runs several contenders at once. The time is that of one operation, as a thread sees it. */
  static Contender onThreads(int threads, Callable<Contender> factory) throws Exception {
    List<Callable<Void>> tasks = new ArrayList<>();
    int operations = 0;
    Action reset = Action.NOTHING;
    Action check = Action.NOTHING;
    Action release = Action.NOTHING;
    for (int i = 0; i < threads; i++) {
      Contender member = factory.call();
      tasks.add(
          () -> {
            member.work.run();
            return null;
          });
      operations = member.operations;
      reset = reset.then(member.reset);
      check = check.then(member.check);
      release = release.then(member.release);
    }
    ExecutorService pool = Executors.newFixedThreadPool(threads);
    Action work =
        () -> {
          for (Future<Void> task : pool.invokeAll(tasks)) {
            task.get();
          }
        };
    return new Contender(operations, work, reset, check)
        .closing(pool::shutdown)
        .closing(release::run);
  }

  static void require(boolean condition, String complaint) {
    if (!condition) {
      throw new IllegalStateException(complaint);
    }
  }

  static void requireEqual(long expected, long actual) {
    require(expected == actual, "expected " + expected + " but found " + actual);
  }
}
