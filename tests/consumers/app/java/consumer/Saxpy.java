package consumer;

import com.ibm.cuda.CudaBuffer;
import com.ibm.cuda.CudaDevice;
import com.ibm.cuda.CudaException;
import com.ibm.cuda.CudaGrid;
import com.ibm.cuda.CudaKernel;
import com.ibm.cuda.CudaModule;
import java.io.IOException;
import java.util.Arrays;

/** The main job, as a project that depends on ferrocuda would write it. */
public final class Saxpy {
  private Saxpy() {}

  public static void main(String[] args) throws CudaException, IOException {
    CudaDevice device = new CudaDevice(0);
    float[] values = {1, 2, 3, 4};
    long bytes = (long) values.length * Float.BYTES;
    try (CudaModule module = new CudaModule(device, Saxpy.class.getResourceAsStream("/saxpy.ptx"));
        CudaBuffer x = new CudaBuffer(device, bytes);
        CudaBuffer y = new CudaBuffer(device, bytes)) {
      x.copyFrom(values);
      y.fillFloat(10, values.length);
      new CudaKernel(module, "saxpy").launch(new CudaGrid(1, 256), y, x, 2f, values.length);
      y.copyTo(values);
    }
    System.out.println("saxpy gave " + Arrays.toString(values) + " on " + device.getName());
  }
}
