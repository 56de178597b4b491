package bench;

import com.ibm.cuda.CudaBuffer;
import com.ibm.cuda.CudaException;
import com.ibm.cuda.CudaGrid;
import com.ibm.cuda.CudaKernel;
import com.ibm.cuda.CudaModule;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.ThreadLocalRandom;

/** Compiling from source, cold and from the disk cache, and the calls that come with it. */
final class CompileBench {
  private static final String SMALL = "__global__ void store(int *out) { *out = VALUE; }";
  private static final String HEADERS =
      "#include <cuda_fp16.h>\n#include <cooperative_groups.h>\n"
          + "__global__ void store(int *out) {\n"
          + "  float rank = cooperative_groups::this_thread_block().thread_rank();\n"
          + "  *out = VALUE + (int) __half2float(__float2half(rank));\n}";

  private CompileBench() {}

  static void run() throws Exception {
    Table.start("Time from source to call.", List.of("Work", Table.OURS));
    StringBuilder source = new StringBuilder("__device__ int table[1024];\n");
    source.append(
        "namespace sim { template <int N> __global__ void store(int *out) { *out = N + table[0];"
            + " }\n");
    for (int i = 1; i <= 100; i++) {
      source.append("template __global__ void store<").append(i).append(">(int *);\n");
    }
    try (CudaModule module = CudaModule.compile(Ferrocuda.DEVICE, source + "}")) {
      CudaKernel[] found = new CudaKernel[1];
      row(
          "find a C++ name among 100",
          () -> found[0] = new CudaKernel(module, "sim::store<100>"),
          () -> check(100, found[0]));
      row(
          "find a global, write 4 B",
          () -> {
            try (CudaBuffer table = module.getGlobal("table").asBuffer()) {
              table.copyFrom(new int[] {5});
            }
          },
          () -> check(105, found[0]));
    }
    CudaKernel add16 = Ferrocuda.INSTANCE.kernel("add16");
    row("`bind`, 16 arguments", () -> add16.bind(Styles.Sixteen.class), () -> {});
    compile("a small source", SMALL, Settings.scaled(3, 1));
    compile("fp16 and cooperative groups", HEADERS, 1);
  }

  /** Compiles a source with a value in it, and prints the nanoseconds that this took. */
  public static void main(String[] arguments) throws CudaException {
    String source = arguments[0].replace("VALUE", arguments[1]);
    Ferrocuda.DEVICE.synchronize(); // Makes the context, which is no part of compiling.
    long start = System.nanoTime();
    try (CudaModule module = CudaModule.compile(Ferrocuda.DEVICE, source)) {
      Jvm.answer((double) (System.nanoTime() - start));
      check(Integer.parseInt(arguments[1]), new CudaKernel(module, "store"));
    }
  }

  /** Each round has a new value, so that no cache knows the source until the first JVM has run. */
  private static void compile(String label, String source, int rounds) throws Exception {
    List<Double> cold = new ArrayList<>();
    List<Double> cached = new ArrayList<>();
    for (int i = 0; i < rounds; i++) {
      String value = String.valueOf(ThreadLocalRandom.current().nextInt(1 << 30));
      cold.addAll(new Jvm().ask(CompileBench.class, source, value));
      cached.addAll(new Jvm().ask(CompileBench.class, source, value));
    }
    Table.print(List.of("compile " + label + " in a new JVM", Table.time(Race.median(cold))));
    Table.print(List.of("the same from the disk cache", Table.time(Race.median(cached))));
  }

  private static void row(String label, Action run, Action check) {
    Race race = new Race().add(label, () -> new Contender(run, check));
    Table.print(List.of(label, Table.time(race.run(100, 1).get(label))));
  }

  private static void check(int expected, CudaKernel kernel) throws CudaException {
    try (CudaBuffer out = new CudaBuffer(Ferrocuda.DEVICE, Integer.BYTES)) {
      int[] stored = new int[1];
      kernel.launch(new CudaGrid(1, 1), out);
      out.copyTo(stored);
      Contender.require(stored[0] == expected, "the kernel stored " + stored[0]);
    }
  }
}
