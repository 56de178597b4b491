package runner;

import com.ibm.cuda.Cuda;
import com.ibm.cuda.CudaException;

/** Exits with 0 if there is a CUDA device; otherwise says why there is none. */
public final class DeviceCheck {
  private DeviceCheck() {}

  public static void main(String[] args) throws CudaException {
    if (Cuda.getDeviceCount() == 0) {
      System.err.println(Cuda.describe());
      System.err.println("FAILED: no GPU was found.");
      System.exit(1);
    }
  }
}
