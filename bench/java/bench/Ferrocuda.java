package bench;

import com.ibm.cuda.CudaBatch;
import com.ibm.cuda.CudaBuffer;
import com.ibm.cuda.CudaDevice;
import com.ibm.cuda.CudaEvent;
import com.ibm.cuda.CudaException;
import com.ibm.cuda.CudaGraph;
import com.ibm.cuda.CudaGrid;
import com.ibm.cuda.CudaKernel;
import com.ibm.cuda.CudaModule;
import com.ibm.cuda.CudaStream;
import java.nio.FloatBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** The library under test. Nothing here may call getAddress or getHandle, which stop the queue. */
final class Ferrocuda implements Binding {
  static final CudaDevice DEVICE = new CudaDevice(0);
  static final Ferrocuda INSTANCE = new Ferrocuda();

  /** How a run of launches is handed over: as it is, in a batch, as a graph, or as a new graph. */
  enum Mode {
    PLAIN,
    BATCH,
    REPLAY,
    RECORD
  }

  private final Map<String, CudaKernel> kernels = new HashMap<>();
  private CudaModule module;

  private Ferrocuda() {}

  @Override
  public Memory allocate(long bytes) throws CudaException {
    return new Block(bytes);
  }

  @Override
  public void launch(String kernel, int blocks, int threads, Memory a, Memory b, Number c, int d)
      throws CudaException {
    kernel(kernel)
        .launch(new CudaGrid(blocks, threads), ((Block) a).buffer, ((Block) b).buffer, c, d);
  }

  @Override
  public void synchronize() throws CudaException {
    DEVICE.synchronize();
  }

  @Override
  public Contender launches(Launches run) throws CudaException {
    return launches(run, null, Mode.PLAIN);
  }

  /**
   * With a null style, launches take four arguments as {@code Object...} and follow the pattern. A
   * batch needs a run on the default stream, and a graph one on its own.
   */
  @SuppressWarnings("try") // A batch works by being open.
  Contender launches(Launches run, Styles.Style style, Mode mode) throws CudaException {
    List<Block> counters = run.allocate(this, Block.class);
    CudaBuffer[] buffers = counters.stream().map(block -> block.buffer).toArray(CudaBuffer[]::new);
    CudaStream stream = run.ownStream ? new CudaStream(DEVICE) : null;
    List<CudaEvent> events = new ArrayList<>();
    Launches.Step launch =
        style == null
            ? patterned(run, buffers, stream, events)
            : style.launcher(
                kernel(run.kernels.get(0)), new CudaGrid(1, 1, stream), buffers, run.constants);
    CudaGraph kept = mode == Mode.REPLAY ? stream.record(() -> run.issue(0, launch)) : null;
    Launches.Step runAndWait =
        first -> {
          if (mode == Mode.RECORD) {
            try (CudaGraph graph = stream.record(() -> run.issue(first, launch))) {
              graph.launch(stream);
              stream.synchronize();
              return;
            }
          } else if (mode == Mode.REPLAY) {
            kept.launch(stream);
          } else {
            try (CudaBatch batch = mode == Mode.BATCH ? DEVICE.batch() : null) {
              run.issue(first, launch);
            }
          }
          if (stream == null) {
            DEVICE.synchronize();
          } else {
            stream.synchronize();
          }
        };
    Action release =
        () -> {
          try (stream;
              kept) {
            for (CudaEvent event : events) {
              event.close();
            }
          }
        };
    return run.contender(counters, runAndWait, release);
  }

  CudaKernel kernel(String name) throws CudaException {
    if (!kernels.containsKey(name)) {
      module = module != null ? module : new CudaModule(DEVICE, Binding.image());
      kernels.put(name, new CudaKernel(module, name));
    }
    return kernels.get(name);
  }

  private Launches.Step patterned(
      Launches run, CudaBuffer[] buffers, CudaStream stream, List<CudaEvent> events)
      throws CudaException {
    CudaKernel[] chosen = new CudaKernel[run.kernels.size()];
    for (int i = 0; i < chosen.length; i++) {
      chosen[i] = kernel(run.kernels.get(i));
    }
    while (run.before == Launches.Before.EVENT && events.size() < Launches.EVENTS) {
      events.add(new CudaEvent(DEVICE));
    }
    int[] data = new int[Launches.STORED_WORDS];
    return step -> {
      if (run.before == Launches.Before.FILL) {
        buffers[1].fillInt(step, data.length);
      } else if (run.before == Launches.Before.UPLOAD) {
        Arrays.fill(data, step);
        buffers[1].copyFrom(data);
      } else if (run.before == Launches.Before.EVENT) {
        events.get(step % Launches.EVENTS).record(DEVICE);
      }
      int[] at = run.at(step);
      chosen[at[0]].launch(
          new CudaGrid(at[1], 1, stream), buffers[0], buffers[1], step & at[2], run.constants[0]);
    };
  }

  private static final class Block implements Memory {
    final CudaBuffer buffer;

    Block(long bytes) throws CudaException {
      buffer = new CudaBuffer(DEVICE, bytes);
    }

    @Override
    public void copy(FloatBuffer host, boolean up) throws CudaException {
      if (host.isDirect() && up) {
        buffer.copyFromAsync(host.duplicate(), null);
      } else if (host.isDirect()) {
        buffer.copyToAsync(host.duplicate(), null);
      } else if (up) {
        buffer.copyFrom(host.array(), 0, host.limit());
      } else {
        buffer.copyTo(host.array(), 0, host.limit());
      }
    }

    @Override
    public void free() throws CudaException {
      buffer.close();
    }
  }
}
