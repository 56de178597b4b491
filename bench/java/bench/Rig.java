package bench;

import com.ibm.cuda.CudaBuffer;
import com.ibm.cuda.CudaException;
import com.ibm.cuda.CudaGrid;
import com.ibm.cuda.CudaKernel;
import com.ibm.cuda.CudaModule;
import com.ibm.cuda.CudaStream;
import java.io.IOException;
import java.util.List;

/** The kernels, grids and buffers with which ferrocuda runs a series. */
final class Rig {
  /** One of the ways to launch that a {@link Shape} offers. */
  interface Style {
    Series.Step launcher(Shape shape, CudaKernel kernel, CudaGrid grid, CudaBuffer[] buffers);
  }

  final Counter[] counters;
  private final Series series;
  private final CudaBuffer[] buffers;
  private final CudaKernel[] kernels;
  private final CudaGrid[] grids;
  private final Series.Wait wait;

  /** A null stream is the default stream. */
  Rig(Series series, CudaStream stream) throws CudaException, IOException {
    this.series = series;
    wait = stream == null ? Ferrocuda.DEVICE::synchronize : stream::synchronize;
    counters = new Counter[series.shape.buffers];
    buffers = new CudaBuffer[counters.length];
    for (int i = 0; i < buffers.length; i++) {
      buffers[i] = new CudaBuffer(Ferrocuda.DEVICE, Integer.BYTES);
      counters[i] = new Ferrocuda.Block(buffers[i]);
    }
    CudaModule module = Ferrocuda.module(series.shape.ptx);
    List<String> names = series.kernels();
    kernels = new CudaKernel[names.size()];
    for (int i = 0; i < kernels.length; i++) {
      kernels[i] = new CudaKernel(module, names.get(i));
    }
    grids = new CudaGrid[series.grids()];
    for (int i = 0; i < grids.length; i++) {
      grids[i] = new CudaGrid(1 + i, 1, stream);
    }
  }

  Series.Step launcher(Style style) {
    return style.launcher(series.shape, kernels[0], grids[0], buffers);
  }

  /** One burst of plain launches, with the kernel and the grid that each step picks. */
  Series.Step burst() {
    if (kernels.length == 1) {
      return series.burst(launcher(Shape::varargs));
    }
    int constant = series.shape.constants()[0];
    return series.burst(
        step ->
            kernels[step % kernels.length].launch(
                grids[step % grids.length], buffers[0], buffers[1], step, constant));
  }

  Contender contender(Series.Step burst) {
    return series.contender(counters, series.bursts(burst, wait));
  }

  Contender styled(Style style) {
    return contender(series.burst(launcher(style)));
  }

  /** Frees the buffers, for a user that made no contender here to do so. */
  void close() throws CudaException {
    for (Counter counter : counters) {
      counter.close();
    }
  }
}
