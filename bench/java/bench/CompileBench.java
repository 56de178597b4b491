package bench;

import com.ibm.cuda.CudaBuffer;
import com.ibm.cuda.CudaException;
import com.ibm.cuda.CudaGrid;
import com.ibm.cuda.CudaKernel;
import com.ibm.cuda.CudaModule;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.ThreadLocalRandom;

/** Compiling from source, cold and from the disk cache, and the calls that come with it. */
final class CompileBench {
  private static final String COLD = "cold";
  private static final String SMALL = "small source";
  private static final String HEADERS = "fp16 and cooperative groups";
  private static final int GLOBAL_BYTES = Settings.MIB;

  private CompileBench() {}

  static void run() {
    for (int kernels : new int[] {1, Settings.scaled(100, 10)}) {
      Report.attempt("C++ name", () -> lookUp(kernels));
    }
    for (Shape shape : List.of(Shape.FOUR, Shape.SIXTEEN)) {
      new Race("bind(), " + shape.label).add(Times.OURS, () -> bind(shape)).run().row().print();
    }
    for (int bytes : new int[] {Float.BYTES, GLOBAL_BYTES}) {
      Race race = new Race("find a global, write " + Units.size(bytes));
      race.add(Times.OURS, () -> global(bytes)).run().row().print();
    }
    for (String source : List.of(SMALL, HEADERS)) {
      Report.attempt(source, () -> starts(source));
    }
  }

  /** Compiles a source with a constant in it, and answers with the nanoseconds that that took. */
  public static void main(String[] arguments) throws CudaException {
    int constant = Integer.parseInt(arguments[1]);
    String source = source(arguments[0], constant);
    Ferrocuda.DEVICE.synchronize(); // Makes the context, which is no part of compiling.
    long start = System.nanoTime();
    try (CudaModule module = CudaModule.compile(Ferrocuda.DEVICE, source)) {
      long nanos = System.nanoTime() - start;
      checkStores(constant, new CudaKernel(module, "store"));
      Jvm.answer(nanos);
    }
  }

  /** Each round has a new constant, so that no cache of NVRTC's or the driver's knows it either. */
  private static void starts(String source) throws Exception {
    Times times = new Times("warm start, " + source);
    Jvm.rounds(
        () -> {
          Path cache = Files.createTempDirectory(Settings.scratch(), "cache");
          Jvm jvm = new Jvm().flags("-Dferrocuda.cache=" + cache);
          String constant = String.valueOf(ThreadLocalRandom.current().nextInt(1, 1 << 30));
          for (String name : List.of(COLD, Times.OURS)) {
            times.add(name, (double) jvm.ask(CompileBench.class, source, constant));
          }
        });
    times.log();
    times.row().faster(COLD, 10).print();
  }

  private static String source(String name, int constant) {
    if (name.equals(SMALL)) {
      return "__global__ void store(int *out) { *out = " + constant + "; }";
    }
    return "#include <cuda_fp16.h>\n#include <cooperative_groups.h>\n"
        + "__global__ void store(int *out) {\n"
        + "  float rank = cooperative_groups::this_thread_block().thread_rank();\n"
        + ("  *out = " + constant + " + (int) __half2float(__float2half(rank));\n}\n");
  }

  private static void lookUp(int kernels) throws CudaException {
    StringBuilder source =
        new StringBuilder(
            "namespace sim { template <int N> __global__ void store(int *out) { *out = N; }\n");
    for (int i = 1; i <= kernels; i++) {
      source.append("template __global__ void store<").append(i).append(">(int *);\n");
    }
    String name = "sim::store<" + kernels + ">";
    try (CudaModule module = CudaModule.compile(Ferrocuda.DEVICE, source + "}")) {
      long start = System.nanoTime();
      CudaKernel[] found = {new CudaKernel(module, name)};
      double first = (double) (System.nanoTime() - start);
      Contender contender =
          new Contender(
              1,
              () -> found[0] = new CudaKernel(module, name),
              () -> found[0] = null,
              () -> checkStores(kernels, found[0]));
      Race race = new Race("C++ name among " + kernels).add(Times.OURS, () -> contender);
      race.run().row().note("first " + Units.time(first)).print();
    }
  }

  private static void checkStores(int expected, CudaKernel kernel) throws CudaException {
    try (Ferrocuda.Block out = Ferrocuda.INSTANCE.allocate(Integer.BYTES)) {
      out.clear();
      kernel.launch(new CudaGrid(1, 1), out.buffer);
      Contender.requireEqual(expected, out.read());
    }
  }

  /** Times bind() alone, and checks one launch through the last object that it made. */
  private static Contender bind(Shape shape) throws Exception {
    Series series = new Series(shape, 1, 1);
    Rig rig = new Rig(series, null);
    Series.Step[] bound = new Series.Step[1];
    Action check =
        () -> {
          bound[0].run(7);
          series.check(rig.counters, 7, 8, 1);
        };
    return new Contender(
            1, () -> bound[0] = rig.launcher(Shape::bound), () -> Series.clear(rig.counters), check)
        .closing(rig::close);
  }

  private static Contender global(int bytes) throws CudaException {
    CudaModule module =
        CudaModule.compile(
            Ferrocuda.DEVICE,
            ("__device__ float table[" + GLOBAL_BYTES / Float.BYTES + "];\n")
                + "__global__ void store(int *out) { *out = table[0]; }");
    float[] data = Floats.pattern(bytes / Float.BYTES);
    Ferrocuda.Block table = new Ferrocuda.Block(module.getGlobal("table").asBuffer());
    Action write =
        () -> {
          try (CudaBuffer view = module.getGlobal("table").asBuffer()) {
            view.copyFrom(data);
          }
        };
    Action check =
        () -> {
          Floats.check(table, new float[data.length], data.length, Floats::at);
          checkStores((int) data[0], new CudaKernel(module, "store"));
        };
    return new Contender(1, write, table::clear, check).closing(module);
  }
}
