package bench;

import com.ibm.cuda.CudaException;
import java.util.Arrays;

/** The saxpy job: two allocations, two uploads, a launch, a download and two releases. */
final class Job {
  private static final float FACTOR = 2;

  private final float[] x;
  private final float[] y;
  private final float[] result;

  Job(int count) {
    x = Floats.pattern(count);
    y = new float[count];
    for (int i = 0; i < count; i++) {
      y[i] = x[count - 1 - i];
    }
    result = new float[count];
  }

  /** Runs a small job with the named binding, and answers with the clock at its checked result. */
  public static void main(String[] arguments) throws Exception {
    Binding binding = Binding.named(arguments[0]);
    Job job = new Job(1024);
    job.run(binding, binding.load(Ptx.SAXPY.image()));
    job.check();
    Jvm.answer(System.currentTimeMillis());
  }

  void run(Binding binding, Binding.Saxpy saxpy) throws CudaException {
    long bytes = (long) x.length * Float.BYTES;
    try (Binding.Memory deviceX = binding.allocate(bytes);
        Binding.Memory deviceY = binding.allocate(bytes)) {
      deviceX.upload(x, x.length);
      deviceY.upload(y, y.length);
      saxpy.launch(deviceY, deviceX, FACTOR, x.length);
      deviceY.download(result, result.length);
    }
  }

  void wipe() {
    Arrays.fill(result, 0);
  }

  void check() {
    Floats.check(result, result.length, i -> FACTOR * x[i] + y[i]);
  }
}
