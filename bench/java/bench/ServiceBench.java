package bench;

import com.ibm.cuda.CudaArray;
import com.ibm.cuda.CudaException;
import com.ibm.cuda.CudaGrid;
import com.ibm.cuda.CudaKernel;
import com.ibm.cuda.CudaStream;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Collectors;

/** A service: each request makes a stream, uploads a query, launches, and downloads its hits. */
final class ServiceBench {
  private static final int HITS = 256;
  private static final int REQUESTS = Settings.scaled(10_000, 40);
  private static final int TURNS = Settings.scaled(3, 1);

  private ServiceBench() {}

  static void run() throws Exception {
    Table.start(
        "Time for each request over all threads, beside 50 ms kernels on another stream, and the"
            + " 99th percentile of ferrocuda's requests.",
        List.of("Work", Table.OURS, Table.DIRECT, "Speed over direct", "p99", "p99 alone"));
    CudaKernel kernel = Ferrocuda.INSTANCE.kernel("sample");
    long function = Direct.INSTANCE.function("sample");
    long pool = Direct.poolCreate();
    for (Workers workers : Workers.available()) {
      for (int bytes : Settings.QUICK ? new int[] {4096} : new int[] {4096, 64 << 10, 1 << 20}) {
        float[] query = new float[bytes / Float.BYTES];
        for (int i = 0; i < query.length; i++) {
          query[i] = (float) i;
        }
        Callable<float[]> direct =
            () -> {
              float[] hits = new float[HITS];
              Direct.request(pool, function, query, query.length, hits, HITS);
              return hits;
            };
        row(workers, query, () -> request(kernel, query), direct);
      }
    }
  }

  private static float[] request(CudaKernel kernel, float[] values) throws CudaException {
    try (CudaStream stream = new CudaStream(Ferrocuda.DEVICE);
        CudaArray<float[]> query = stream.upload(values);
        CudaArray<float[]> hits = stream.allocate(float[].class, HITS)) {
      kernel.launch(new CudaGrid(1, HITS, stream), hits, query, query.length());
      return hits.toArray();
    }
  }

  @SuppressWarnings("try") // The kernels run for as long as their owner is open.
  private static void row(
      Workers workers, float[] query, Callable<float[]> ours, Callable<float[]> direct)
      throws Exception {
    List<Turn> alone = new ArrayList<>();
    List<Turn> beside = new ArrayList<>();
    Turn theirs = null;
    new Turn(workers, query, ours, REQUESTS);
    for (int turn = 0; turn < TURNS; turn++) {
      alone.add(new Turn(workers, query, ours, REQUESTS));
      try (LongKernels neighbor = new LongKernels(50)) {
        beside.add(new Turn(workers, query, ours, REQUESTS));
        // The best of its turns, which are short because it is slow.
        Turn next = new Turn(workers, query, direct, REQUESTS / 5);
        theirs = theirs == null || next.each < theirs.each ? next : theirs;
      }
    }
    double each = Race.median(beside.stream().map(turn -> turn.each).collect(Collectors.toList()));
    Table.print(
        List.of(
            Table.size((long) query.length * Float.BYTES) + ", " + workers,
            Table.time(each),
            Table.time(theirs.each),
            Table.ratio(theirs.each / each),
            Table.time(
                Race.median(beside.stream().map(turn -> turn.p99).collect(Collectors.toList()))),
            Table.time(
                Race.median(alone.stream().map(turn -> turn.p99).collect(Collectors.toList())))));
  }

  /** A number of requests, which the threads share. */
  private static final class Turn {
    final double each;
    final double p99;

    Turn(Workers workers, float[] query, Callable<float[]> request, int requests) throws Exception {
      long[] times = new long[requests];
      AtomicInteger next = new AtomicInteger();
      int share = Math.max(1, requests / workers.count);
      Action serve =
          () -> {
            for (int own = 0, index;
                own < share && (index = next.getAndIncrement()) < requests;
                own++) {
              long start = System.nanoTime();
              float[] hits = request.call();
              times[index] = System.nanoTime() - start;
              Contender.require(
                  hits[HITS - 1] == query[(HITS - 1) * (query.length / HITS)], "a hit is wrong");
            }
          };
      long start = System.nanoTime();
      workers.start(serve).run();
      each = (double) (System.nanoTime() - start) / requests;
      Arrays.sort(times);
      p99 = (double) times[requests * 99 / 100];
    }
  }
}
