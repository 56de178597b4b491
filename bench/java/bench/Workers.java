package bench;

import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;

/** The threads that a service runs its requests on. */
enum Workers {
  PLATFORM(8),
  VIRTUAL(Settings.scaled(10_000, 20));

  final int count;

  Workers(int count) {
    this.count = count;
  }

  /** The kinds that this JDK has. */
  static List<Workers> available() {
    return Runtime.version().feature() >= 21 ? List.of(values()) : List.of(PLATFORM);
  }

  /** Runs the task once on each thread, and gives an action that waits for them all. */
  Action start(Action task) throws ReflectiveOperationException {
    return start(task, count);
  }

  Action start(Action task, int count) throws ReflectiveOperationException {
    ExecutorService threads =
        this == PLATFORM
            ? Executors.newCachedThreadPool()
            : (ExecutorService)
                Executors.class.getMethod("newVirtualThreadPerTaskExecutor").invoke(null);
    List<Future<?>> tasks = new ArrayList<>();
    for (int i = 0; i < count; i++) {
      tasks.add(
          threads.submit(
              () -> {
                task.run();
                return null;
              }));
    }
    threads.shutdown();
    return () -> {
      for (Future<?> each : tasks) {
        each.get();
      }
    };
  }

  @Override
  public String toString() {
    return count + (this == PLATFORM ? " platform threads" : " virtual threads");
  }
}
