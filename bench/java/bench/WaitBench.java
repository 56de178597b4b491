package bench;

import com.ibm.cuda.CudaBuffer;
import com.ibm.cuda.CudaEvent;
import com.ibm.cuda.CudaGrid;
import com.ibm.cuda.CudaKernel;
import com.ibm.cuda.CudaStream;
import java.lang.management.ManagementFactory;
import java.lang.management.ThreadMXBean;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.atomic.AtomicLong;

/** What waiting for a long kernel costs the rest of the process. */
final class WaitBench {
  private static final int KERNEL_NANOS = Settings.scaled(1_000_000_000, 20_000_000);

  private WaitBench() {}

  static void run() throws Exception {
    CudaKernel spin = Ferrocuda.INSTANCE.kernel("spin");
    Table.start(
        "Waits for a kernel of 1 s.",
        List.of("Call", "A platform thread's time on a core", "The longest sleep(1) beside"));
    try (CudaStream stream = new CudaStream(Ferrocuda.DEVICE);
        CudaEvent event = new CudaEvent(Ferrocuda.DEVICE);
        CudaBuffer counter = new CudaBuffer(Ferrocuda.DEVICE, Integer.BYTES)) {
      Map<String, Action> waits = new LinkedHashMap<>();
      waits.put("stream.synchronize", stream::synchronize);
      waits.put("event.synchronize", event::synchronize);
      waits.put("device.synchronize", Ferrocuda.DEVICE::synchronize);
      waits.put("copyTo", () -> counter.copyTo(new int[1]));
      Action launch =
          () -> {
            spin.launch(new CudaGrid(1, 1, stream), counter, counter, 0, KERNEL_NANOS);
            event.record(stream);
          };
      for (Map.Entry<String, Action> wait : waits.entrySet()) {
        boolean isVirtual = Workers.available().contains(Workers.VIRTUAL);
        Table.print(
            List.of(
                wait.getKey(),
                Table.time(processorTime(launch, wait.getValue())),
                isVirtual
                    ? Table.time(longestSleep(launch, wait.getValue())) + ", " + Workers.VIRTUAL
                    : "needs JDK 21"));
      }
    }
  }

  private static double processorTime(Action launch, Action wait) throws Exception {
    ThreadMXBean threads = ManagementFactory.getThreadMXBean();
    launch.run();
    long before = threads.getCurrentThreadCpuTime();
    wait.run();
    return (double) (threads.getCurrentThreadCpuTime() - before);
  }

  /** Times a virtual thread's sleeps, once all the others have begun to wait. */
  private static double longestSleep(Action launch, Action wait) throws Exception {
    CountDownLatch waiting = new CountDownLatch(Workers.VIRTUAL.count);
    AtomicLong longest = new AtomicLong();
    launch.run();
    Action join =
        Workers.VIRTUAL.start(
            () -> {
              waiting.countDown();
              wait.run();
            });
    Action sleeps =
        () -> {
          for (int i = 0; i < Settings.scaled(100, 1); i++) {
            long start = System.nanoTime();
            Thread.sleep(1);
            longest.accumulateAndGet(System.nanoTime() - start, Math::max);
          }
        };
    waiting.await();
    Workers.VIRTUAL.start(sleeps, 1).run();
    join.run();
    return (double) longest.get();
  }
}
