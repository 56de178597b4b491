package com.ibm.cuda.extensions;

import static com.ibm.cuda.support.CudaAssertions.assertClosed;
import static com.ibm.cuda.support.CudaAssertions.assertMentions;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;

import com.ibm.cuda.CudaArray;
import com.ibm.cuda.CudaBuffer;
import com.ibm.cuda.CudaException;
import com.ibm.cuda.CudaGrid;
import com.ibm.cuda.CudaKernel;
import com.ibm.cuda.CudaKernel.Parameters;
import com.ibm.cuda.CudaModule;
import com.ibm.cuda.CudaStruct;
import java.util.Arrays;
import org.junit.jupiter.api.Test;

/** Java records as structs by value. */
class RecordTest extends EchoTest {
  record Step(float dt, int steps) {}

  private record Inner(double d, byte b) {}

  private record Outer(byte first, Inner inner, byte middle, Step step, short last) {}

  record Mixed(
      byte b,
      double d,
      short s,
      int i,
      boolean flag,
      long l,
      char c,
      float f,
      CudaBuffer pointer,
      byte last) {}

  record Particle(int id, CudaStruct position, byte kind) {}

  record Source(CudaArray<int[]> values) {}

  interface CopyInt {
    void launch(CudaGrid grid, CudaBuffer out, Source source) throws CudaException;
  }

  interface Advance {
    void launch(CudaGrid grid, CudaBuffer state, Step step, int n) throws CudaException;
  }

  interface AdvanceWrongly {
    void launch(CudaGrid grid, CudaBuffer state, Inner step, int n) throws CudaException;
  }

  @Test
  void goesFromSourceToATypedCall() throws CudaException {
    String source =
        """
        namespace sim {
        struct Params { float dt; int steps; };
        __global__ void advance(float *state, Params p, int n) {
          if (threadIdx.x < n) state[threadIdx.x] += p.dt * p.steps;
        }
        }
        """;
    float[] state = {1, 2, 3};
    out.copyFrom(state);
    try (CudaModule module = CudaModule.compile(device, source)) {
      Advance advance = new CudaKernel(module, "sim::advance").bind(Advance.class);
      advance.launch(new CudaGrid(1, 32), out, new Step(0.25f, 6), 2);
    }
    out.copyTo(state);
    assertArrayEquals(new float[] {2.5f, 3.5f, 3}, state);
  }

  @Test
  void passesEveryKindOfComponent() throws CudaException {
    for (CudaBuffer target : Arrays.asList(pointer, null)) {
      echo("echoMixed", (byte) 1, mixed(target), (short) 2);
      assertEchoed(
          1,
          -2,
          1e-300,
          -4,
          -5,
          true,
          Long.MIN_VALUE,
          0xFEDC,
          -0f,
          target == null ? -1 : 77,
          -9,
          2);
    }
  }

  @Test
  void nestsPrivateRecords() throws CudaException {
    echo(
        "echoOuter",
        new Outer((byte) 1, new Inner(2.5, (byte) -3), (byte) 4, new Step(5.5f, 6), (short) 7));
    assertEchoed(1, 2.5, -3, 4, 5.5f, 6, 7);
  }

  @Test
  void mixesWithBuiltStructsBothWays() throws CudaException {
    echo("echoParticle", new Particle(8, float4(4, 3, 2, 1), (byte) 6));
    assertEchoed(8, 4f, 3f, 2f, 1f, 6);
    echo(
        "echoOuter",
        struct((byte) 7, new Inner(6.5, (byte) 5), (byte) 4, new Step(3.5f, 2), (short) 1));
    assertEchoed(7, 6.5, 5, 4, 3.5f, 2, 1);
  }

  @Test
  void goesIntoParameters() throws CudaException {
    Parameters parameters = new Parameters(3).add(out).addStruct(new Step(1.5f, 2)).add(3);
    kernel("echoStep").launch(ONE_THREAD, parameters);
    assertEchoed(1.5f, 2, 3);
    kernel("echoStep").launch(ONE_THREAD, parameters.setStruct(1, new Step(4.5f, 5)));
    assertEchoed(4.5f, 5, 3);
  }

  @Test
  void refusesARecordOfTheWrongSizeAtTheLaunchOrTheBinding() throws CudaException {
    assertMentions(
        assertThrows(
            IllegalArgumentException.class, () -> echo("echoStep", new Inner(1, (byte) 2), 0)),
        "echoStep",
        8,
        16);
    assertRefused(() -> kernel("echoStep").bind(AdvanceWrongly.class));
    assertEchoed();
  }

  @Test
  void refusesComponentsThatCHasNot() {
    record Named(String name) {}
    record Link(Link next) {}
    assertMentions(
        assertThrows(IllegalArgumentException.class, () -> echo("echoStep", new Named("x"), 0)),
        "String");
    assertRefused(
        () -> echo("echoStep", new Link(null), 0),
        () -> echo("echoStep", new Link(new Link(null)), 0));
  }

  @Test
  void aNullNestedRecordIsNotTakenForAPointer() throws CudaException {
    Outer hollow = new Outer((byte) 1, new Inner(2, (byte) 3), (byte) 4, null, (short) 5);
    RuntimeException refusal =
        assertThrows(RuntimeException.class, () -> echo("echoOuter", hollow));
    assertMentions(refusal, "step");
    assertEchoed();
  }

  @Test
  void refusesAClosedBufferInside() throws CudaException {
    Mixed mixed = mixed(pointer);
    pointer.close();
    assertClosed(() -> echo("echoMixed", (byte) 1, mixed, (short) 2));
  }

  @Test
  void takesACudaArrayAsAPointerField() throws CudaException {
    String source =
        """
        struct Source { const int *values; };
        __global__ void first(long long *out, Source s) { *out = s.values ? *s.values : -1; }
        """;
    CudaKernel first = new CudaKernel(own(CudaModule.compile(device, source)), "first");
    CudaArray<int[]> values = own(stream().upload(new int[] {5, 6}));
    first.launch(ONE_THREAD, out, new Source(values));
    assertEchoed(5);
    CopyInt bound = first.bind(CopyInt.class);
    bound.launch(ONE_THREAD, out, new Source(values.slice(1, 2)));
    assertEchoed(6);
    bound.launch(ONE_THREAD, out, new Source(null));
    assertEchoed(-1);
    values.close();
    assertClosed(() -> bound.launch(ONE_THREAD, out, new Source(values)));
  }

  private static Mixed mixed(CudaBuffer target) {
    return new Mixed(
        (byte) -2,
        1e-300,
        (short) -4,
        -5,
        true,
        Long.MIN_VALUE,
        (char) 0xFEDC,
        -0f,
        target,
        (byte) -9);
  }
}
