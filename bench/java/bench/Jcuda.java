package bench;

import com.ibm.cuda.CudaException;
import java.nio.FloatBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import jcuda.Pointer;
import jcuda.driver.CUcontext;
import jcuda.driver.CUdevice;
import jcuda.driver.CUdeviceptr;
import jcuda.driver.CUevent;
import jcuda.driver.CUfunction;
import jcuda.driver.CUmodule;
import jcuda.driver.CUstream;
import jcuda.driver.JCudaDriver;

/** JCuda's driver API, in the primary context. A run of launches reuses its argument pointers. */
final class Jcuda implements Binding {
  static final Jcuda INSTANCE = new Jcuda();

  private final Map<String, CUfunction> functions = new HashMap<>();
  private final CUcontext context = new CUcontext();
  private final CUmodule module = new CUmodule();

  @SuppressWarnings("ThreadLocalUsage") // There is one instance.
  private final ThreadLocal<Integer> entered =
      ThreadLocal.withInitial(() -> JCudaDriver.cuCtxSetCurrent(context));

  private Jcuda() {
    JCudaDriver.setExceptionsEnabled(true);
    JCudaDriver.cuInit(0);
    CUdevice device = new CUdevice();
    JCudaDriver.cuDeviceGet(device, 0);
    JCudaDriver.cuDevicePrimaryCtxRetain(context, device);
    enter();
    JCudaDriver.cuModuleLoadDataEx(
        module, Pointer.to(Binding.image()), 0, new int[0], Pointer.to(new int[0]));
  }

  @Override
  public Memory allocate(long bytes) {
    return new Block(bytes);
  }

  @Override
  public void launch(String kernel, int blocks, int threads, Memory a, Memory b, Number c, int d) {
    Pointer arguments =
        Pointer.to(
            Pointer.to(((Block) a).pointer),
            Pointer.to(((Block) b).pointer),
            Pointer.to(new int[] {Binding.bits(c)}),
            Pointer.to(new int[] {d}));
    JCudaDriver.cuLaunchKernel(
        function(kernel), blocks, 1, 1, threads, 1, 1, 0, null, arguments, null);
  }

  @Override
  public void synchronize() {
    JCudaDriver.cuCtxSynchronize();
  }

  @Override
  public Contender launches(Launches run) throws CudaException {
    List<Block> counters = run.allocate(this, Block.class);
    int[] stepArgument = new int[1];
    List<Pointer> pointers = new ArrayList<>();
    counters.forEach(counter -> pointers.add(Pointer.to(counter.pointer)));
    pointers.add(Pointer.to(stepArgument));
    Arrays.stream(run.constants)
        .forEach(constant -> pointers.add(Pointer.to(new int[] {constant})));
    Pointer arguments = Pointer.to(pointers.toArray(new Pointer[0]));
    CUfunction[] kernels = run.kernels.stream().map(this::function).toArray(CUfunction[]::new);
    CUevent[] events = new CUevent[run.before == Launches.Before.EVENT ? Launches.EVENTS : 0];
    Arrays.setAll(events, i -> new CUevent());
    Arrays.stream(events).forEach(event -> JCudaDriver.cuEventCreate(event, 0));
    CUstream stream = new CUstream();
    if (run.ownStream) {
      JCudaDriver.cuStreamCreateWithPriority(stream, 0, 0);
    }
    int[] data = new int[Launches.STORED_WORDS];
    Pointer dataPointer = Pointer.to(data);
    Launches.Step launch =
        step -> {
          if (run.before == Launches.Before.FILL) {
            JCudaDriver.cuMemsetD32Async(counters.get(1).pointer, step, data.length, stream);
          } else if (run.before == Launches.Before.UPLOAD) {
            Arrays.fill(data, step);
            JCudaDriver.cuMemcpyHtoD(counters.get(1).pointer, dataPointer, 4L * data.length);
          } else if (run.before == Launches.Before.EVENT) {
            JCudaDriver.cuEventRecord(events[step % events.length], stream);
          }
          int[] at = run.at(step);
          stepArgument[0] = step & at[2];
          JCudaDriver.cuLaunchKernel(
              kernels[at[0]], at[1], 1, 1, 1, 1, 1, 0, stream, arguments, null);
        };
    return run.contender(
        counters,
        first -> {
          enter();
          run.issue(first, launch);
          if (run.ownStream) {
            JCudaDriver.cuStreamSynchronize(stream);
          } else {
            synchronize();
          }
        },
        () -> {
          Arrays.stream(events).forEach(JCudaDriver::cuEventDestroy);
          if (run.ownStream) {
            JCudaDriver.cuStreamDestroy(stream);
          }
        });
  }

  /** Makes the context current, once for each thread. */
  private void enter() {
    Contender.require(entered.get() == 0, "the context is not current");
  }

  private CUfunction function(String kernel) {
    if (!functions.containsKey(kernel)) {
      functions.put(kernel, new CUfunction());
      JCudaDriver.cuModuleGetFunction(functions.get(kernel), module, kernel);
    }
    return functions.get(kernel);
  }

  private final class Block implements Memory {
    final CUdeviceptr pointer = new CUdeviceptr();

    Block(long bytes) {
      JCudaDriver.cuMemAlloc(pointer, bytes);
    }

    @Override
    public void copy(FloatBuffer host, boolean up) {
      enter();
      if (up) {
        JCudaDriver.cuMemcpyHtoD(pointer, Pointer.to(host.array()), 4L * host.limit());
      } else {
        JCudaDriver.cuMemcpyDtoH(Pointer.to(host.array()), pointer, 4L * host.limit());
      }
    }

    @Override
    public void free() {
      JCudaDriver.cuMemFree(pointer);
    }
  }
}
