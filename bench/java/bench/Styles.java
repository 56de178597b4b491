package bench;

import com.ibm.cuda.CudaBuffer;
import com.ibm.cuda.CudaException;
import com.ibm.cuda.CudaGrid;
import com.ibm.cuda.CudaKernel;
import com.ibm.cuda.CudaKernel.Parameters;
import com.ibm.cuda.CudaStruct;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.Map;

/** The ways to pass a kernel's arguments, written out as a program would write them. */
public final class Styles {
  private static final String VARARGS = "`Object...`";
  private static final String PARAMETERS = "`Parameters`";
  private static final String BIND = "`bind`";
  private static final CudaStruct SETTINGS = CudaStruct.builder().add(0.5f).add(4).add(2.0).build();

  /** Makes the launch for each step, from the counters and the constants. */
  interface Style {
    Launches.Step launcher(CudaKernel kernel, CudaGrid grid, CudaBuffer[] b, int[] c);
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

  private Styles() {}

  /** The styles for a kernel of bench.cu, by name. */
  static Map<String, Style> of(String kernel) {
    Map<String, Style> styles = new LinkedHashMap<>();
    if (kernel.equals("add4")) {
      styles.put(VARARGS, (k, grid, b, c) -> step -> k.launch(grid, b[0], b[1], step, c[0]));
      styles.put(PARAMETERS, Styles::parameters);
      styles.put(
          BIND,
          (k, grid, b, c) -> {
            Four four = k.bind(Four.class);
            return step -> four.launch(grid, b[0], b[1], step, c[0]);
          });
    } else if (kernel.equals("add16")) {
      styles.put(
          VARARGS,
          (k, grid, b, c) ->
              step ->
                  k.launch(
                      grid, b[0], b[1], b[2], b[3], b[4], b[5], b[6], b[7], step, c[0], c[1], c[2],
                      c[3], c[4], c[5], c[6]));
      styles.put(PARAMETERS, Styles::parameters);
      styles.put(
          BIND,
          (k, grid, b, c) -> {
            Sixteen sixteen = k.bind(Sixteen.class);
            return step ->
                sixteen.launch(
                    grid, b[0], b[1], b[2], b[3], b[4], b[5], b[6], b[7], step, c[0], c[1], c[2],
                    c[3], c[4], c[5], c[6]);
          });
    } else if (kernel.equals("take16Buffers")) {
      styles.put(
          VARARGS,
          (k, grid, b, c) ->
              step ->
                  k.launch(
                      grid, b[0], b[1], b[2], b[3], b[4], b[5], b[6], b[7], b[8], b[9], b[10],
                      b[11], b[12], b[13], b[14], b[15]));
      styles.put(
          PARAMETERS,
          (k, grid, b, c) -> {
            Parameters parameters = new Parameters((Object[]) b);
            return step -> k.launch(grid, parameters);
          });
    } else {
      styles.put(VARARGS, (k, grid, b, c) -> step -> k.launch(grid, b[0], b[1], step, SETTINGS));
      styles.put(
          PARAMETERS,
          (k, grid, b, c) -> {
            Parameters parameters = new Parameters(4).add(b[0]).add(b[1]).setStruct(3, SETTINGS);
            return step -> k.launch(grid, parameters.set(2, step));
          });
    }
    return styles;
  }

  private static Launches.Step parameters(
      CudaKernel kernel, CudaGrid grid, CudaBuffer[] b, int[] c) {
    Parameters parameters = new Parameters(b.length + 1 + c.length);
    Arrays.stream(b).forEach(parameters::add);
    parameters.add(0);
    Arrays.stream(c).forEach(parameters::add);
    return step -> kernel.launch(grid, parameters.set(b.length, step));
  }
}
