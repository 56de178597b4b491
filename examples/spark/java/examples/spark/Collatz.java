package examples.spark;

import com.ibm.cuda.CudaBuffer;
import com.ibm.cuda.CudaException;
import java.io.IOException;
import java.io.Serializable;
import java.util.Arrays;
import java.util.Iterator;
import java.util.List;
import java.util.stream.LongStream;
import org.apache.spark.api.java.JavaSparkContext;

/**
 * Counts Collatz steps on the GPUs of a Spark cluster, a launch for each partition, and checks the
 * answer against the CPU's. Submit it with {@code spark.executor.resource.gpu.amount=1} and {@code
 * spark.task.resource.gpu.amount=1}.
 */
public final class Collatz {
  private static final int NUMBERS = 20_000;
  private static final int PARTITIONS = 16;

  /** The answer for one partition, and who computed it: a process, a device and a kernel object. */
  record Part(List<Long> steps, long process, int device, int kernel) implements Serializable {}

  private Collatz() {}

  /** Runs the job on the cluster that spark-submit names. */
  public static void main(String[] args) {
    try (JavaSparkContext spark = new JavaSparkContext()) {
      run(spark);
    }
  }

  static List<Part> run(JavaSparkContext spark) {
    List<Long> numbers = LongStream.rangeClosed(1, NUMBERS).boxed().toList();
    List<Part> parts =
        spark.parallelize(numbers, PARTITIONS).mapPartitions(Collatz::countOnGpu).collect();

    long[] steps =
        parts.stream().flatMap(part -> part.steps().stream()).mapToLong(n -> n).toArray();
    int mismatch =
        Arrays.mismatch(numbers.stream().mapToLong(Collatz::countOnCpu).toArray(), steps);
    if (mismatch >= 0) {
      throw new IllegalStateException("The GPUs and the CPU disagree about " + (mismatch + 1));
    }
    System.out.printf(
        "The longest chain up to %d has %d steps. All counts match the CPU's.%n",
        NUMBERS, Arrays.stream(steps).max().orElseThrow());
    return parts;
  }

  private static Iterator<Part> countOnGpu(Iterator<Long> partition)
      throws CudaException, IOException {
    LongStream.Builder numbers = LongStream.builder();
    partition.forEachRemaining(numbers::add);
    long[] values = numbers.build().toArray();

    ExecutorKernel gpu = ExecutorKernel.forThisTask();
    if (values.length > 0) {
      try (CudaBuffer buffer = new CudaBuffer(gpu.device(), (long) values.length * Long.BYTES)) {
        buffer.copyFrom(values);
        gpu.kernel().launch(gpu.kernel().gridFor(values.length), buffer, values.length);
        buffer.copyTo(values);
      }
    }
    long process = ProcessHandle.current().pid();
    int kernel = System.identityHashCode(gpu.kernel());
    List<Long> steps = Arrays.stream(values).boxed().toList();
    return List.of(new Part(steps, process, gpu.device().getDeviceId(), kernel)).iterator();
  }

  private static long countOnCpu(long number) {
    long steps = 0;
    for (long n = number; n > 1; n = n % 2 == 0 ? n / 2 : 3 * n + 1) {
      steps++;
    }
    return steps;
  }
}
