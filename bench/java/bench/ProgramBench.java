package bench;

import com.ibm.cuda.CudaBatch;
import com.ibm.cuda.CudaException;
import com.ibm.cuda.CudaModule;
import examples.BitonicSort;
import examples.Decode;
import examples.Transformer;
import java.io.IOException;
import java.util.Arrays;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;

/** Two of the examples as they are, inside a batch, and in another JVM with the queue off. */
final class ProgramBench {
  private static final String BATCH = "Inside `batch()`";

  private ProgramBench() {}

  static void run() throws Exception {
    Iterator<Double> queueOff =
        new Jvm("-Dferrocuda.queue=false").ask(ProgramBench.class).iterator();
    Table.start(
        "Time for whole programs.",
        List.of("Program", "Plain", BATCH, "Queue off", "Plain's speed over queue off"));
    measure(true)
        .forEach(
            (label, times) -> {
              double plain = times.get(Table.OURS);
              double off = queueOff.next();
              Table.print(
                  List.of(
                      label,
                      Table.time(plain),
                      Table.time(times.get(BATCH)),
                      Table.time(off),
                      Table.ratio(off / plain)));
            });
  }

  /** Prints the time of each plain program. */
  public static void main(String[] arguments) throws Exception {
    measure(false).values().forEach(times -> Jvm.answer(times.get(Table.OURS)));
    Failures.exit();
  }

  private static Map<String, Map<String, Double>> measure(boolean withBatch) throws Exception {
    Map<String, Map<String, Double>> rows = new LinkedHashMap<>();
    try (CudaModule module = load("/bitonic_sort.ptx")) {
      BitonicSort sorter = new BitonicSort(Ferrocuda.DEVICE, module);
      for (int power : Settings.QUICK ? new int[] {8} : new int[] {16, 20}) {
        int[] values = new SplittableRandom(1).ints(1 << power).toArray();
        int[] expected = Arrays.stream(values).sorted().toArray();
        Race race =
            race(
                withBatch,
                values.length,
                sorted -> sorter.sort(values, sorted),
                sorted -> Contender.require(Arrays.equals(expected, sorted), "the order is wrong"));
        rows.put("bitonic sort of 2^" + power + " ints", race.run(400, 1));
      }
    }
    int tokens = Settings.scaled(32, 2);
    Transformer model = new Transformer(Settings.scaled(20, 1), Settings.scaled(8, 1), tokens);
    try (CudaModule module = load("/decode.ptx");
        Decode decode = new Decode(Ferrocuda.DEVICE, module, model)) {
      Race race =
          race(
              withBatch,
              tokens,
              decode::generate,
              chosen -> Contender.require(model.mismatch(chosen) < 0, "a token is wrong"));
      rows.put("decode, for each token", race.run(600, tokens));
    }
    return rows;
  }

  /** Writes or checks a program's output. */
  private interface Output {
    void accept(int[] output) throws CudaException;
  }

  @SuppressWarnings("try") // A batch works by being open.
  private static Race race(boolean withBatch, int length, Output program, Output check) {
    Race race = new Race();
    for (String name : withBatch ? List.of(Table.OURS, BATCH) : List.of(Table.OURS)) {
      int[] output = new int[length];
      Action run =
          () -> {
            try (CudaBatch batch = name.equals(BATCH) ? Ferrocuda.DEVICE.batch() : null) {
              program.accept(output);
            }
          };
      race.add(name, () -> new Contender(run, () -> check.accept(output)));
    }
    return race;
  }

  private static CudaModule load(String resource) throws CudaException, IOException {
    return new CudaModule(Ferrocuda.DEVICE, Decode.class.getResourceAsStream(resource));
  }
}
