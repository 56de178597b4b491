package bench;

import com.ibm.cuda.CudaBuffer;
import com.ibm.cuda.CudaException;
import com.ibm.cuda.CudaGrid;
import com.ibm.cuda.CudaKernel;
import com.ibm.cuda.CudaStream;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.FutureTask;

/** Runs one long kernel after another, on a thread and a stream of its own, until it is closed. */
final class LongKernels implements AutoCloseable {
  private final FutureTask<Void> task;
  private volatile boolean closed;

  LongKernels(int millis) throws CudaException {
    CudaKernel spin = Ferrocuda.INSTANCE.kernel("spin");
    task =
        new FutureTask<>(
            () -> {
              try (CudaStream stream = new CudaStream(Ferrocuda.DEVICE);
                  CudaBuffer counter = stream.allocate(Integer.BYTES)) {
                while (!closed) {
                  spin.launch(new CudaGrid(1, 1, stream), counter, counter, 0, millis * 1_000_000);
                  stream.synchronize();
                }
              }
              return null;
            });
    new Thread(task).start();
  }

  @Override
  public void close() throws ExecutionException {
    closed = true;
    try {
      task.get();
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
  }
}
