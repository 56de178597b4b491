package bench;

import com.ibm.cuda.CudaBuffer;
import com.ibm.cuda.CudaDevice;
import com.ibm.cuda.CudaError;
import com.ibm.cuda.CudaEvent;
import com.ibm.cuda.CudaException;
import com.ibm.cuda.CudaGrid;
import com.ibm.cuda.CudaKernel;
import com.ibm.cuda.CudaModule;
import com.ibm.cuda.CudaStream;
import java.io.IOException;

/** The library under test, on device 0. */
final class Ferrocuda implements Binding {
  static final Ferrocuda INSTANCE = new Ferrocuda();
  static final CudaDevice DEVICE = new CudaDevice(0);

  private Ferrocuda() {}

  static CudaModule module(Ptx ptx) throws CudaException, IOException {
    return new CudaModule(DEVICE, ptx.image());
  }

  @Override
  public Block allocate(long bytes) throws CudaException {
    return new Block(new CudaBuffer(DEVICE, bytes));
  }

  @Override
  public Saxpy load(byte[] image) throws CudaException {
    CudaModule module = new CudaModule(DEVICE, image);
    CudaKernel kernel = new CudaKernel(module, "saxpy");
    return new Saxpy() {
      @Override
      public void launch(Memory y, Memory x, float a, int count) throws CudaException {
        CudaGrid grid = new CudaGrid(Saxpy.blocks(count), BLOCK);
        kernel.launch(grid, ((Block) y).buffer, ((Block) x).buffer, a, count);
      }

      @Override
      public void close() throws CudaException {
        module.unload();
      }
    };
  }

  @Override
  public void synchronize() throws CudaException {
    DEVICE.synchronize();
  }

  @Override
  public void finishUpload() {
    // The data is on the device when copyFrom returns.
  }

  @Override
  public Action eventRoundTrip() throws CudaException {
    CudaEvent event = new CudaEvent(DEVICE);
    return () -> {
      event.record(DEVICE);
      event.synchronize();
      Contender.require(event.query() == CudaError.Success, "the event is not done");
    };
  }

  @Override
  public Action callbackRoundTrip(Runnable callback) throws CudaException {
    CudaStream stream = new CudaStream(DEVICE);
    return () -> {
      stream.addCallback(callback);
      stream.synchronize();
    };
  }

  static final class Block implements Memory {
    final CudaBuffer buffer;

    Block(CudaBuffer buffer) {
      this.buffer = buffer;
    }

    @Override
    public void upload(float[] source, int count) throws CudaException {
      buffer.copyFrom(source, 0, count);
    }

    @Override
    public void download(float[] target, int count) throws CudaException {
      buffer.copyTo(target, 0, count);
    }

    @Override
    public void fill(int value, int count) throws CudaException {
      buffer.fillInt(value, count);
    }

    @Override
    public void copyFrom(Memory source, int count) throws CudaException {
      buffer.copyFrom(((Block) source).buffer, 0, (long) count * Float.BYTES);
    }

    @Override
    public void clear() throws CudaException {
      buffer.fillByte((byte) 0, buffer.getLength());
    }

    @Override
    public int read() throws CudaException {
      int[] word = new int[1];
      buffer.copyTo(word);
      return word[0];
    }

    @Override
    public void close() throws CudaException {
      buffer.close();
    }
  }
}
