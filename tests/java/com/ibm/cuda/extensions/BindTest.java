package com.ibm.cuda.extensions;

import static com.ibm.cuda.support.CudaAssertions.assertClosed;
import static com.ibm.cuda.support.CudaAssertions.assertCode;
import static com.ibm.cuda.support.CudaAssertions.assertMentions;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNotNull;
import static org.junit.jupiter.api.Assertions.assertThrows;

import com.ibm.cuda.CudaBuffer;
import com.ibm.cuda.CudaError;
import com.ibm.cuda.CudaException;
import com.ibm.cuda.CudaGrid;
import com.ibm.cuda.CudaKernel;
import com.ibm.cuda.CudaModule;
import com.ibm.cuda.CudaStream;
import com.ibm.cuda.CudaStruct;
import com.ibm.cuda.support.Kernels;
import com.ibm.cuda.support.Threads;
import java.util.Arrays;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Kernels behind Java interfaces. */
class BindTest extends EchoTest {
  interface Fold {
    void into(CudaGrid grid, CudaBuffer word, int value) throws CudaException;
  }

  private interface FoldWithExtras extends Fold {
    default void twice(CudaBuffer word, int value) throws CudaException {
      into(ONE_THREAD, word, value);
      into(ONE_THREAD, word, value);
    }

    @Override
    String toString();
  }

  interface Scalars {
    void launch(
        CudaGrid grid,
        CudaBuffer out,
        byte b,
        short s,
        char c,
        int i,
        long l,
        boolean flag,
        float f,
        double d,
        CudaBuffer pointer,
        int i2,
        float f2,
        long l2,
        double d2,
        short s2,
        byte b2,
        int i3,
        float f3,
        long l3,
        int i4)
        throws CudaException;
  }

  interface WithStruct {
    void launch(CudaGrid grid, CudaBuffer out, int before, CudaStruct vector) throws CudaException;
  }

  interface FoldLong {
    void into(CudaGrid grid, CudaBuffer word, long value) throws CudaException;
  }

  interface TooFew {
    void into(CudaGrid grid, CudaBuffer word) throws CudaException;
  }

  interface TooMany {
    void into(CudaGrid grid, CudaBuffer word, int value, int more) throws CudaException;
  }

  interface FloatForInt {
    void into(CudaGrid grid, CudaBuffer word, float value) throws CudaException;
  }

  interface BufferForInt {
    void into(CudaGrid grid, CudaBuffer word, CudaBuffer value) throws CudaException;
  }

  interface TextForInt {
    void into(CudaGrid grid, CudaBuffer word, String value) throws CudaException;
  }

  interface NoGrid {
    void into(CudaBuffer word, int value) throws CudaException;
  }

  interface NoException {
    void into(CudaGrid grid, CudaBuffer word, int value);
  }

  interface NotVoid {
    int into(CudaGrid grid, CudaBuffer word, int value) throws CudaException;
  }

  interface NoMethod {}

  interface TwoMethods extends Fold {
    void again(CudaGrid grid, CudaBuffer word, int value) throws CudaException;
  }

  interface IntForFloat {
    void launch(CudaGrid grid, CudaBuffer out, int x) throws CudaException;
  }

  interface DoubleForFloat {
    void launch(CudaGrid grid, CudaBuffer out, double x) throws CudaException;
  }

  @Test
  void passesTwentyArgumentsOfEveryType() throws CudaException {
    Scalars scalars = kernel("echoScalars").bind(Scalars.class);
    for (CudaBuffer target : Arrays.asList(pointer, null)) {
      scalars.launch(
          ONE_THREAD,
          out,
          (byte) -1,
          (short) -2,
          (char) 0xFFFD,
          -4,
          -5L << 40,
          true,
          -0f,
          8e200,
          target,
          10,
          11.5f,
          12L,
          13.5,
          (short) 14,
          (byte) 15,
          16,
          17.5f,
          18L,
          19);
      assertEchoed(
          -1,
          -2,
          0xFFFD,
          -4,
          -5L << 40,
          true,
          -0f,
          8e200,
          target == null ? -1 : 77,
          10,
          11.5f,
          12,
          13.5,
          14,
          15,
          16,
          17.5f,
          18,
          19);
    }
  }

  @Test
  void passesAStructAndChecksItsSizeAtTheCall() throws CudaException {
    WithStruct bound = kernel("echoFloat4").bind(WithStruct.class);
    bound.launch(ONE_THREAD, out, 5, float4(6, 7, 8, 9));
    assertEchoed(5, 6f, 7f, 8f, 9f);
    assertRefused(() -> bound.launch(ONE_THREAD, out, 5, struct(1f)));
  }

  @ParameterizedTest
  @EnumSource(Route.class)
  void takesEveryRoute(Route route) throws CudaException {
    Fold fold = fold().bind(Fold.class);
    CudaStream stream = nonBlockingStream();
    Words words = words();
    route.run(
        stream,
        () -> {
          for (int value = 0; value < 40; value++) {
            fold.into(ONE_THREAD.withStream(stream), words.buffer, value);
            words.expected[0] = words.expected[0] * 31 + value;
          }
        });
    words.verify();
  }

  @Test
  void oneBindingServesManyThreads() throws CudaException {
    Fold fold = fold().bind(Fold.class);
    Threads.together(
        8,
        index -> {
          Words words = words();
          for (int i = 0; i < 300; i++) {
            fold.into(ONE_THREAD, words.buffer, index);
            words.expected[0] = words.expected[0] * 31 + index;
          }
          words.verify();
        });
  }

  @Test
  void takesAPrivateInterfaceWithInheritedDefaultAndObjectMethods() throws CudaException {
    FoldWithExtras fold = fold().bind(FoldWithExtras.class);
    fold.twice(out, 2);
    assertEchoed(2 * 31 + 2);
    assertNotNull(fold.toString());
    assertEquals(2, Stream.of(fold, fold, fold().bind(FoldWithExtras.class)).distinct().count());
  }

  @Test
  void aMissingThrowsClauseIsExplainedForKotlinToo() {
    assertMentions(
        assertThrows(IllegalArgumentException.class, () -> fold().bind(NoException.class)),
        "throws CudaException",
        "@Throws(CudaException::class)");
  }

  @ParameterizedTest
  @ValueSource(classes = {TooFew.class, TooMany.class, FloatForInt.class, BufferForInt.class})
  void refusesAMethodThatDoesNotMatchAndNamesTheKernel(Class<?> type) {
    assertMentions(assertThrows(IllegalArgumentException.class, () -> fold().bind(type)), "fold");
  }

  @ParameterizedTest
  @ValueSource(
      classes = {
        TextForInt.class,
        NoGrid.class,
        NoException.class,
        NotVoid.class,
        NoMethod.class,
        TwoMethods.class,
        String.class
      })
  void refusesATypeOfTheWrongShape(Class<?> type) {
    assertRefused(() -> fold().bind(type));
  }

  @Test
  void refusesOtherNumbersForAFloat() throws CudaException {
    CudaKernel takesFloat =
        new CudaKernel(own(Kernels.load(device, "cpp_names")), "_Z10overloadedPif");
    assertRefused(
        () -> takesFloat.bind(IntForFloat.class), () -> takesFloat.bind(DoubleForFloat.class));
  }

  @Test
  void neverCutsALongShort() {
    assertRefused(() -> fold().bind(FoldLong.class).into(ONE_THREAD, out, 1L << 40));
  }

  @Test
  void callsAreStillCheckedAndThrowUnwrapped() throws CudaException {
    CudaModule module = own(Sequence.load(device));
    Fold fold = new Sequence(module).fold.bind(Fold.class);
    assertCode(CudaError.InvalidValue, () -> fold.into(new CudaGrid(1, 4096), out, 1));
    assertThrows(NullPointerException.class, () -> fold.into(null, out, 1));
    pointer.close();
    assertClosed(() -> fold.into(ONE_THREAD, pointer, 1));
    module.unload();
    assertClosed(() -> fold.into(ONE_THREAD, out, 1));
    assertEchoed();
  }

  @Test
  void toStringShowsTheSignature() throws CudaException {
    assertEquals("stamp(u16, u64, u32, u64)", Kernels.shared("sequence", "stamp").toString());
    assertMentions(kernel("echoScalars").toString(), "u8, f32, f64, u64");
    assertMentions(kernel("echoParticle").toString(), "echoParticle(u64, ", 48);
    CudaModule module = own(Kernels.load(device, "cpp_names"));
    CudaKernel advance = new CudaKernel(module, "sim::advance");
    module.unload();
    assertMentions(advance.toString(), "sim::advance(int *)");
  }

  private static CudaKernel fold() throws CudaException {
    return Kernels.shared("sequence", "fold");
  }
}
