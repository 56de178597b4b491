package bench;

import java.io.IOException;
import jcuda.Pointer;
import jcuda.driver.CUcontext;
import jcuda.driver.CUdevice;
import jcuda.driver.CUdeviceptr;
import jcuda.driver.CUevent;
import jcuda.driver.CUfunction;
import jcuda.driver.CUmodule;
import jcuda.driver.CUresult;
import jcuda.driver.CUstream;
import jcuda.driver.CUstreamCallback;
import jcuda.driver.JCudaDriver;

/** The first baseline: JCuda's driver API, in the primary context of device 0. */
final class Jcuda implements Binding {
  private static Jcuda instance;

  /** Reading this makes the context current, once for each thread. */
  @SuppressWarnings("ThreadLocalUsage") // There is one instance.
  private final ThreadLocal<Integer> current;

  private Jcuda() {
    JCudaDriver.setExceptionsEnabled(true);
    JCudaDriver.cuInit(0);
    CUdevice device = new CUdevice();
    JCudaDriver.cuDeviceGet(device, 0);
    CUcontext context = new CUcontext();
    JCudaDriver.cuDevicePrimaryCtxRetain(context, device);
    current = ThreadLocal.withInitial(() -> JCudaDriver.cuCtxSetCurrent(context));
  }

  static synchronized Jcuda get() {
    if (instance == null) {
      instance = new Jcuda();
    }
    return instance;
  }

  /** Launches a series of one kernel as fast as JCuda can: its argument pointers are made once. */
  Contender launches(Series series) throws IOException {
    CUfunction function = function(module(series.shape.ptx.image()), series.shape.kernel);
    int[] constants = series.shape.constants();
    Block[] counters = new Block[series.shape.buffers];
    Pointer[] arguments = new Pointer[counters.length + 1 + constants.length];
    for (int i = 0; i < counters.length; i++) {
      counters[i] = allocate(Integer.BYTES);
      arguments[i] = Pointer.to(counters[i].pointer);
    }
    int[] stepArgument = new int[1];
    arguments[counters.length] = Pointer.to(stepArgument);
    for (int i = 0; i < constants.length; i++) {
      arguments[counters.length + 1 + i] = Pointer.to(new int[] {constants[i]});
    }
    Pointer parameters = Pointer.to(arguments);
    Series.Step launch =
        step -> {
          stepArgument[0] = step;
          JCudaDriver.cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, null, parameters, null);
        };
    return series
        .contender(counters, series.bursts(series.burst(launch), this::synchronize))
        .beforeEachRound(this::enter);
  }

  @Override
  public Block allocate(long bytes) {
    return new Block(bytes);
  }

  @Override
  public Saxpy load(byte[] image) {
    CUmodule module = module(image);
    CUfunction function = function(module, "saxpy");
    return new Saxpy() {
      @Override
      public void launch(Memory y, Memory x, float a, int count) {
        enter();
        Pointer parameters =
            Pointer.to(
                Pointer.to(((Block) y).pointer),
                Pointer.to(((Block) x).pointer),
                Pointer.to(new float[] {a}),
                Pointer.to(new int[] {count}));
        JCudaDriver.cuLaunchKernel(
            function, Saxpy.blocks(count), 1, 1, BLOCK, 1, 1, 0, null, parameters, null);
      }

      @Override
      public void close() {
        enter();
        JCudaDriver.cuModuleUnload(module);
      }
    };
  }

  @Override
  public void synchronize() {
    enter();
    JCudaDriver.cuCtxSynchronize();
  }

  @Override
  public void finishUpload() {
    synchronize();
  }

  @Override
  public Action eventRoundTrip() {
    enter();
    CUevent event = new CUevent();
    JCudaDriver.cuEventCreate(event, 0);
    CUstream defaultStream = new CUstream();
    return () -> {
      enter();
      JCudaDriver.cuEventRecord(event, defaultStream);
      JCudaDriver.cuEventSynchronize(event);
      Contender.require(
          JCudaDriver.cuEventQuery(event) == CUresult.CUDA_SUCCESS, "the event is not done");
    };
  }

  @Override
  public Action callbackRoundTrip(Runnable callback) {
    enter();
    CUstream stream = new CUstream();
    JCudaDriver.cuStreamCreate(stream, 0);
    CUstreamCallback adapter = (source, status, data) -> callback.run();
    return () -> {
      enter();
      JCudaDriver.cuStreamAddCallback(stream, adapter, callback, 0);
      JCudaDriver.cuStreamSynchronize(stream);
    };
  }

  private void enter() {
    Contender.require(current.get() == CUresult.CUDA_SUCCESS, "the context is not current");
  }

  private CUmodule module(byte[] image) {
    enter();
    CUmodule module = new CUmodule();
    JCudaDriver.cuModuleLoadData(module, image);
    return module;
  }

  private static CUfunction function(CUmodule module, String name) {
    CUfunction function = new CUfunction();
    JCudaDriver.cuModuleGetFunction(function, module, name);
    return function;
  }

  final class Block implements Memory {
    private final CUdeviceptr pointer = new CUdeviceptr();
    private final long bytes;

    Block(long bytes) {
      this.bytes = bytes;
      enter();
      JCudaDriver.cuMemAlloc(pointer, bytes);
    }

    @Override
    public void upload(float[] source, int count) {
      enter();
      JCudaDriver.cuMemcpyHtoD(pointer, Pointer.to(source), (long) count * Float.BYTES);
    }

    @Override
    public void download(float[] target, int count) {
      enter();
      JCudaDriver.cuMemcpyDtoH(Pointer.to(target), pointer, (long) count * Float.BYTES);
    }

    @Override
    public void fill(int value, int count) {
      enter();
      JCudaDriver.cuMemsetD32(pointer, value, count);
    }

    @Override
    public void copyFrom(Memory source, int count) {
      enter();
      JCudaDriver.cuMemcpyDtoD(pointer, ((Block) source).pointer, (long) count * Float.BYTES);
    }

    @Override
    public void clear() {
      enter();
      JCudaDriver.cuMemsetD8(pointer, (byte) 0, bytes);
    }

    @Override
    public int read() {
      enter();
      int[] word = new int[1];
      JCudaDriver.cuMemcpyDtoH(Pointer.to(word), pointer, Integer.BYTES);
      return word[0];
    }

    @Override
    public void close() {
      enter();
      JCudaDriver.cuMemFree(pointer);
    }
  }
}
