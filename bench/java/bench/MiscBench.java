package bench;

import com.ibm.cuda.CudaGrid;
import com.ibm.cuda.CudaKernel;
import com.ibm.cuda.CudaStream;
import java.util.concurrent.atomic.AtomicLong;

/** The rest of the API, which has no targets. */
final class MiscBench {
  private MiscBench() {}

  static void run() throws Exception {
    for (int size : new int[] {4 * Settings.KIB, 64 * Settings.MIB}) {
      int bytes = Settings.scaled(size);
      float[] host = new float[bytes / Float.BYTES];
      compare("fill " + Units.size(bytes), binding -> fill(binding, host));
      compare("device to device " + Units.size(bytes), binding -> deviceCopy(binding, host));
    }
    compare(
        "event",
        binding -> new Contender(1, binding.eventRoundTrip(), Action.NOTHING, Action.NOTHING));
    compare("module load and unload", MiscBench::moduleLoad);
    new Race("gridFor").add(Times.OURS, MiscBench::gridFor).run().row().print();
    new Race("launch and whenDone").add(Times.OURS, MiscBench::whenDone).run().row().print();
    Report.attempt("JVM start", MiscBench::firstResult);
    compare("callback", MiscBench::callback);
  }

  private static void compare(String label, Binding.Entry entry) {
    Binding.race(label, entry).run(5, 20).row().faster(Times.JCUDA, Row.NO_TARGET).print();
  }

  private static Contender fill(Binding binding, float[] host) throws Exception {
    Binding.Memory memory = binding.allocate(4L * host.length);
    Action fill = () -> memory.fill(Float.floatToRawIntBits(1.1f), host.length);
    Action check = () -> Floats.check(memory, host, host.length, i -> 1.1f);
    return new Contender(1, fill.then(binding::synchronize), memory::clear, check).closing(memory);
  }

  private static Contender deviceCopy(Binding binding, float[] host) throws Exception {
    Binding.Memory source = binding.allocate(4L * host.length);
    Binding.Memory target = binding.allocate(4L * host.length);
    Floats.fill(host);
    source.upload(host, host.length);
    Action copy = () -> target.copyFrom(source, host.length);
    Action check = () -> Floats.check(target, host, host.length, Floats::at);
    return new Contender(1, copy.then(binding::synchronize), target::clear, check)
        .closing(source)
        .closing(target);
  }

  private static Contender moduleLoad(Binding binding) throws Exception {
    byte[] image = Ptx.SAXPY.image();
    Job job = new Job(1024);
    Action check =
        () -> {
          try (Binding.Saxpy saxpy = binding.load(image)) {
            job.run(binding, saxpy);
          }
          job.check();
        };
    return new Contender(1, () -> binding.load(image).close(), job::wipe, check);
  }

  private static Contender callback(Binding binding) throws Exception {
    AtomicLong pending = new AtomicLong();
    Action queue = pending::incrementAndGet;
    return new Contender(
        1,
        queue.then(binding.callbackRoundTrip(pending::decrementAndGet)),
        Action.NOTHING,
        () -> Contender.requireEqual(0, pending.get()));
  }

  private static Contender gridFor() throws Exception {
    CudaKernel kernel = new CudaKernel(Ferrocuda.module(Ptx.SAXPY), "saxpy");
    long[] elements = {1_000_000};
    Action work =
        () -> {
          long wanted = ++elements[0];
          CudaGrid grid = kernel.gridFor(wanted);
          long spare = (long) grid.gridDimX * grid.blockDimX - wanted;
          Contender.require(spare >= 0 && spare < grid.blockDimX, "the grid does not fit");
        };
    return new Contender(100, work.times(100), Action.NOTHING, Action.NOTHING);
  }

  private static Contender whenDone() throws Exception {
    CudaStream stream = new CudaStream(Ferrocuda.DEVICE);
    Series series = new Series(Shape.FOUR, 1, 10);
    Rig rig = new Rig(series, stream);
    return series
        .contender(rig.counters, series.bursts(rig.burst(), () -> stream.whenDone().join()))
        .closing(stream);
  }

  private static void firstResult() throws Exception {
    Times times = new Times("JVM start to first result");
    Jvm.rounds(
        () -> {
          for (String name : Binding.names()) {
            long start = System.currentTimeMillis();
            times.add(name, 1e6 * (double) (new Jvm().ask(Job.class, name) - start));
          }
        });
    times.log();
    times.row().faster(Times.JCUDA, Row.NO_TARGET).print();
  }
}
