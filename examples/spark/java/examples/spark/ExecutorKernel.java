package examples.spark;

import com.ibm.cuda.CudaDevice;
import com.ibm.cuda.CudaException;
import com.ibm.cuda.CudaKernel;
import com.ibm.cuda.CudaModule;
import java.io.IOException;
import java.io.InputStream;
import java.util.HashMap;
import java.util.Map;
import org.apache.spark.TaskContext;
import org.apache.spark.resource.ResourceInformation;

/**
 * The kernel on the GPU that Spark gave to the current task. A module cannot be serialized, so each
 * executor loads its own on first use and keeps it for all later tasks.
 */
record ExecutorKernel(CudaDevice device, CudaKernel kernel) {
  private static final Map<Integer, ExecutorKernel> LOADED = new HashMap<>();

  static synchronized ExecutorKernel forThisTask() throws CudaException, IOException {
    ResourceInformation gpus = TaskContext.get().resourcesJMap().get("gpu");
    if (gpus == null) {
      throw new IllegalStateException("This task has no GPU: set spark.task.resource.gpu.amount");
    }
    int address = Integer.parseInt(gpus.addresses()[0]);
    if (!LOADED.containsKey(address)) {
      CudaDevice device = new CudaDevice(address);
      try (InputStream ptx = ExecutorKernel.class.getResourceAsStream("/collatz.ptx")) {
        CudaKernel kernel = new CudaKernel(new CudaModule(device, ptx), "collatz");
        LOADED.put(address, new ExecutorKernel(device, kernel));
      }
    }
    return LOADED.get(address);
  }
}
