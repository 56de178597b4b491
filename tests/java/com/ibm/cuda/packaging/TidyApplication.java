package com.ibm.cuda.packaging;

import com.ibm.cuda.Cuda;
import com.ibm.cuda.CudaArray;
import com.ibm.cuda.CudaBuffer;
import com.ibm.cuda.CudaDevice;
import com.ibm.cuda.CudaEvent;
import com.ibm.cuda.CudaException;
import com.ibm.cuda.CudaGraph;
import com.ibm.cuda.CudaGrid;
import com.ibm.cuda.CudaKernel;
import com.ibm.cuda.CudaModule;
import com.ibm.cuda.CudaStream;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.TimeUnit;

/**
 * Uses each part of the library that starts a thread or keeps a reference, and closes all that it
 * opens. It needs only the library and {@code java.base}.
 */
public final class TidyApplication implements Callable<Integer> {
  static final int ANSWER = 42;

  /** Applications keep closed objects in static fields. */
  static final List<Object> KEPT = new ArrayList<>();

  private static final String SOURCE = "__global__ void store(int *out, int n) { *out = n; }";
  private static final int WORDS = 1 << 20;

  /** The kernel's signature. */
  public interface Store {
    void run(CudaGrid grid, CudaBuffer out, int value) throws CudaException;
  }

  public static void main(String[] args) throws Exception {
    System.out.println(new TidyApplication().call());
  }

  @Override
  public Integer call() throws Exception {
    new MainJob().call();
    CudaDevice device = new CudaDevice(0);
    try (CudaModule module = CudaModule.compile(device, SOURCE);
        CudaStream stream = new CudaStream(device);
        CudaEvent event = new CudaEvent(device);
        CudaBuffer buffer = new CudaBuffer(device, Integer.BYTES * WORDS);
        CudaBuffer view = buffer.atOffset(0);
        CudaArray<int[]> array = stream.upload(new int[] {1})) {
      buffer.copyFrom(new int[WORDS]);
      buffer.copyFrom(ByteBuffer.allocate(Integer.BYTES * WORDS).asReadOnlyBuffer());

      CudaKernel kernel = new CudaKernel(module, "store");
      CudaGrid grid = new CudaGrid(1, 1).withStream(stream);
      Store store = kernel.bind(Store.class);
      for (int value = 0; value < 200; value++) {
        kernel.launch(grid, array, value);
      }
      try (CudaGraph graph = stream.record(() -> store.run(grid, view, ANSWER))) {
        graph.launch(stream);
        KEPT.addAll(List.of(module, stream, event, buffer, view, array, store, graph));
      }

      ByteBuffer pinned = Cuda.allocatePinnedHostBuffer(Integer.BYTES);
      buffer.copyToAsync(pinned, stream);
      event.record(stream);
      event.whenDone().get(30, TimeUnit.SECONDS);
      stream.whenDone().get(30, TimeUnit.SECONDS);
      return pinned.getInt(0);
    }
  }
}
