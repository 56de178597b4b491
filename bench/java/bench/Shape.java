package bench;

import com.ibm.cuda.CudaBuffer;
import com.ibm.cuda.CudaException;
import com.ibm.cuda.CudaGrid;
import com.ibm.cuda.CudaKernel;
import com.ibm.cuda.CudaStruct;
import java.util.stream.IntStream;

/**
 * A kernel's argument list (distinct buffers, the step, then constants) and the three ways to
 * launch it, written out as a program would write them.
 */
public enum Shape {
  FOUR("4 args", Ptx.LAUNCH, "add4", 2, 1),
  SIXTEEN("16 args", Ptx.LAUNCH, "add16", 8, 7),
  BUFFERS("16 buffers", Ptx.LAUNCH, "take16Buffers", 16, 0),
  /** For the direct call, the two constants stand for the struct's two words. */
  STRUCT("struct", Ptx.LAUNCH, "takeStruct", 2, 2),
  /** Its constant is the kernel's run time in nanoseconds. */
  MILLISECOND("1 ms kernel", Ptx.SPIN, "spin", 2, 1);

  private static final CudaStruct SETTINGS = CudaStruct.builder().add(0.5f).add(4).add(2.0).build();
  private static final int FIRST_CONSTANT = 1_000_000;

  final String label;
  final Ptx ptx;
  final String kernel;
  final int buffers;
  private final int constantCount;

  Shape(String label, Ptx ptx, String kernel, int buffers, int constantCount) {
    this.label = label;
    this.ptx = ptx;
    this.kernel = kernel;
    this.buffers = buffers;
    this.constantCount = constantCount;
  }

  int[] constants() {
    return IntStream.range(FIRST_CONSTANT, FIRST_CONSTANT + constantCount).toArray();
  }

  Series.Step varargs(CudaKernel kernel, CudaGrid grid, CudaBuffer[] b) {
    int[] c = constants();
    switch (this) {
      case SIXTEEN:
        return step ->
            kernel.launch(
                grid, b[0], b[1], b[2], b[3], b[4], b[5], b[6], b[7], step, c[0], c[1], c[2], c[3],
                c[4], c[5], c[6]);
      case BUFFERS:
        return step ->
            kernel.launch(
                grid, b[0], b[1], b[2], b[3], b[4], b[5], b[6], b[7], b[8], b[9], b[10], b[11],
                b[12], b[13], b[14], b[15]);
      case STRUCT:
        return step -> kernel.launch(grid, b[0], b[1], step, SETTINGS);
      default:
        return step -> kernel.launch(grid, b[0], b[1], step, c[0]);
    }
  }

  Series.Step parameters(CudaKernel kernel, CudaGrid grid, CudaBuffer[] b) {
    if (this == BUFFERS) {
      CudaKernel.Parameters parameters = new CudaKernel.Parameters((Object[]) b);
      return step -> kernel.launch(grid, parameters);
    }
    CudaKernel.Parameters parameters =
        new CudaKernel.Parameters(buffers + 1 + (this == STRUCT ? 1 : constantCount));
    for (CudaBuffer buffer : b) {
      parameters.add(buffer);
    }
    parameters.add(0);
    if (this == STRUCT) {
      parameters.addStruct(SETTINGS);
    } else {
      for (int constant : constants()) {
        parameters.add(constant);
      }
    }
    return step -> kernel.launch(grid, parameters.set(buffers, step));
  }

  Series.Step bound(CudaKernel kernel, CudaGrid grid, CudaBuffer[] b) {
    int[] c = constants();
    switch (this) {
      case SIXTEEN:
        Sixteen sixteen = kernel.bind(Sixteen.class);
        return step ->
            sixteen.launch(
                grid, b[0], b[1], b[2], b[3], b[4], b[5], b[6], b[7], step, c[0], c[1], c[2], c[3],
                c[4], c[5], c[6]);
      case BUFFERS:
        Buffers many = kernel.bind(Buffers.class);
        return step ->
            many.launch(
                grid, b[0], b[1], b[2], b[3], b[4], b[5], b[6], b[7], b[8], b[9], b[10], b[11],
                b[12], b[13], b[14], b[15]);
      case STRUCT:
        Struct struct = kernel.bind(Struct.class);
        return step -> struct.launch(grid, b[0], b[1], step, SETTINGS);
      default:
        Four four = kernel.bind(Four.class);
        return step -> four.launch(grid, b[0], b[1], step, c[0]);
    }
  }

  /** The signature of add4. */
  public interface Four {
    void launch(CudaGrid grid, CudaBuffer a, CudaBuffer b, int step, int y) throws CudaException;
  }

  /** The signature of add16. */
  public interface Sixteen {
    void launch(
        CudaGrid grid,
        CudaBuffer a,
        CudaBuffer b,
        CudaBuffer c,
        CudaBuffer d,
        CudaBuffer e,
        CudaBuffer f,
        CudaBuffer g,
        CudaBuffer h,
        int step,
        int t,
        int u,
        int v,
        int w,
        int x,
        int y,
        int z)
        throws CudaException;
  }

  /** The signature of take16Buffers. */
  public interface Buffers {
    void launch(
        CudaGrid grid,
        CudaBuffer a,
        CudaBuffer b,
        CudaBuffer c,
        CudaBuffer d,
        CudaBuffer e,
        CudaBuffer f,
        CudaBuffer g,
        CudaBuffer h,
        CudaBuffer i,
        CudaBuffer j,
        CudaBuffer k,
        CudaBuffer l,
        CudaBuffer m,
        CudaBuffer n,
        CudaBuffer o,
        CudaBuffer p)
        throws CudaException;
  }

  /** The signature of takeStruct. */
  public interface Struct {
    void launch(CudaGrid grid, CudaBuffer a, CudaBuffer b, int step, CudaStruct settings)
        throws CudaException;
  }
}
