package examples.spark;

import com.ibm.cuda.Cuda;
import com.ibm.cuda.CudaException;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.apache.spark.SparkConf;
import org.apache.spark.api.java.JavaSparkContext;

/**
 * Runs {@link Collatz} on this machine, with an executor process for each device, and checks that
 * each executor kept to a device of its own and loaded the module once.
 */
public final class LocalCluster {
  private static final int MEBIBYTES_PER_EXECUTOR = 512;

  private record Place(long process, int device, int kernel) {}

  private LocalCluster() {}

  /** Takes the executors' class path. */
  public static void main(String[] args) throws CudaException, IOException {
    int devices = Cuda.getDeviceCount();
    System.out.println(Cuda.describe());
    Map<Place, Long> tasks;
    try (JavaSparkContext spark = new JavaSparkContext(configuration(devices, args[0]))) {
      tasks =
          Collatz.run(spark).stream()
              .map(part -> new Place(part.process(), part.device(), part.kernel()))
              .collect(Collectors.groupingBy(place -> place, Collectors.counting()));
    }
    tasks.forEach(
        (place, count) ->
            System.out.printf(
                "Executor process %d ran %d tasks on device %d%n",
                place.process(), count, place.device()));

    long driver = ProcessHandle.current().pid();
    List<Place> places = List.copyOf(tasks.keySet());
    if (places.size() != devices
        || places.stream().map(Place::device).distinct().count() != devices
        || places.stream().map(Place::process).filter(p -> p != driver).distinct().count()
            != devices) {
      throw new IllegalStateException("Expected one executor and module for each device: " + tasks);
    }
  }

  private static SparkConf configuration(int devices, String classPath) throws IOException {
    String addresses =
        IntStream.range(0, devices).mapToObj(i -> "\"" + i + "\"").collect(Collectors.joining(","));
    Path resources = Path.of("gpus.json").toAbsolutePath();
    Files.writeString(
        resources,
        """
        [{"id": {"componentName": "spark.worker", "resourceName": "gpu"}, "addresses": [%s]}]
        """
            .formatted(addresses));
    String driver = System.getProperty("ferrocuda.driver");
    return new SparkConf()
        .setAppName("collatz")
        .setMaster("local-cluster[1,%d,%d]".formatted(devices, devices * MEBIBYTES_PER_EXECUTOR))
        .set("spark.worker.resource.gpu.amount", String.valueOf(devices))
        .set("spark.worker.resourcesFile", resources.toString())
        .set("spark.executor.resource.gpu.amount", "1")
        .set("spark.task.resource.gpu.amount", "1")
        .set("spark.executor.cores", "1")
        .set("spark.executor.memory", MEBIBYTES_PER_EXECUTOR + "m")
        .set("spark.executor.extraClassPath", classPath)
        .set(
            "spark.executor.extraJavaOptions",
            driver == null ? "" : "\"-Dferrocuda.driver=" + driver + "\"")
        // Tasks wait until every executor is up, so that each of them gets some.
        .set("spark.cores.max", String.valueOf(devices))
        .set("spark.scheduler.minRegisteredResourcesRatio", "1")
        .set("spark.scheduler.maxRegisteredResourcesWaitingTime", "300s")
        .set("spark.task.maxFailures", "1")
        .set("spark.ui.enabled", "false");
  }
}
