package com.ibm.cuda.extensions;

import static com.ibm.cuda.support.CudaAssertions.assertClosed;
import static com.ibm.cuda.support.CudaAssertions.assertCode;
import static com.ibm.cuda.support.CudaAssertions.assertMentions;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import com.ibm.cuda.CudaArray;
import com.ibm.cuda.CudaBuffer;
import com.ibm.cuda.CudaError;
import com.ibm.cuda.CudaException;
import com.ibm.cuda.CudaGraph;
import com.ibm.cuda.CudaGrid;
import com.ibm.cuda.CudaKernel;
import com.ibm.cuda.CudaKernel.Parameters;
import com.ibm.cuda.CudaStream;
import com.ibm.cuda.CudaStruct;
import com.ibm.cuda.support.Emulator;
import com.ibm.cuda.support.Kernels;
import com.ibm.cuda.support.OwnJvm;
import java.lang.reflect.Array;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.function.Executable;

/** Typed arrays: making them, copying them and passing them to kernels. */
class CudaArrayTest extends EchoTest {
  private CudaStream stream;

  interface Saxpy {
    void launch(CudaGrid grid, CudaArray<float[]> y, CudaArray<float[]> x, float a, int n)
        throws CudaException;
  }

  interface ArrayForAnInt {
    void launch(CudaGrid grid, CudaArray<int[]> out, CudaArray<int[]> value) throws CudaException;
  }

  @BeforeEach
  void openStream() throws CudaException {
    stream = stream();
  }

  @Test
  void holdsEveryType() throws CudaException {
    byte[] bytes = {1, -2, Byte.MIN_VALUE};
    assertHolds(byte[].class, 1, bytes, stream.upload(bytes));
    char[] chars = {1, 'x', Character.MAX_VALUE};
    assertHolds(char[].class, 2, chars, stream.upload(chars));
    short[] shorts = {1, -2, Short.MIN_VALUE};
    assertHolds(short[].class, 2, shorts, stream.upload(shorts));
    int[] ints = {1, -2, Integer.MIN_VALUE};
    assertHolds(int[].class, 4, ints, stream.upload(ints));
    long[] longs = {1, -2, Long.MIN_VALUE};
    assertHolds(long[].class, 8, longs, stream.upload(longs));
    float[] floats = {1.5f, -0f, Float.NaN};
    assertHolds(float[].class, 4, floats, stream.upload(floats));
    double[] doubles = {1.5, -0.0, Double.MIN_VALUE};
    assertHolds(double[].class, 8, doubles, stream.upload(doubles));
  }

  /** Checks an upload of three values, and the other ways to put them on the device. */
  private <T> void assertHolds(Class<T> type, int size, T values, CudaArray<T> uploaded)
      throws CudaException {
    own(uploaded);
    assertEquals(3, uploaded.length());
    assertEquals(3, uploaded.longLength());
    assertEquals(3L * size, uploaded.asBuffer().getLength());
    assertContent(values, uploaded);
    assertContent(values, CudaArray.over(type, uploaded.asBuffer()));
    assertEquals(Array.get(values, 2), Array.get(uploaded.slice(2, 3).toArray(), 0));

    CudaArray<T> allocated = own(stream.allocate(type, 3));
    allocated.copyFrom(values);
    assertContent(values, allocated);

    @SuppressWarnings("unchecked")
    T[] rows = (T[]) Array.newInstance(type, 2);
    Arrays.fill(rows, values);
    CudaArray<T> twice = own(stream.upload(rows));
    assertContent(values, twice.slice(0, 3));
    assertContent(values, twice.slice(3, twice.length()));
  }

  private static <T> void assertContent(T expected, CudaArray<T> array) throws CudaException {
    assertTrue(Objects.deepEquals(expected, array.toArray()), expected.getClass().getTypeName());
  }

  @Test
  void uploadTakesItsValuesAtTheCall() throws CudaException {
    int[] values = {1, 2};
    CudaArray<int[]> array = ints(values);
    values[0] = 9;
    assertArrayEquals(new int[] {1, 2}, array.toArray());
  }

  @Test
  void copiesBeginAtTheFirstElement() throws CudaException {
    CudaArray<int[]> array = ints(1, 2, 3, 4);
    array.copyFrom(new int[] {7, 8, 9}, 1, 3);
    array.copyFrom(new int[] {5});
    int[] target = new int[5];
    array.copyTo(target, 2, 5);
    assertArrayEquals(new int[] {0, 0, 5, 9, 3}, target);
    int[] shorter = new int[2];
    array.copyTo(shorter);
    assertArrayEquals(new int[] {5, 9}, shorter);
  }

  @Test
  void slicesShareMemory() throws CudaException {
    CudaArray<int[]> array = ints(0, 1, 2, 3, 4, 5);
    CudaArray<int[]> middle = array.slice(1, 5);
    middle.slice(1, 3).copyFrom(new int[] {20, 30});
    middle.asBuffer().fillInt(10, 1);
    assertArrayEquals(new int[] {10, 20, 30, 4}, middle.toArray());
    assertArrayEquals(new int[] {0, 10, 20, 30, 4, 5}, array.toArray());
  }

  @Test
  void refusesWhatDoesNotFit() throws CudaException {
    CudaArray<int[]> array = ints(1, 2, 3);
    assertAllThrow(
        IndexOutOfBoundsException.class,
        () -> array.slice(-1, 2),
        () -> array.slice(0, 4),
        () -> array.slice(0, (1L << 62) + 1), // 4 bytes, if the product wrapped
        () -> array.slice(Long.MIN_VALUE, 1),
        () -> array.slice(0, 2).slice(0, 3),
        () -> array.slice(0, 2).copyFrom(new int[3]),
        () -> array.copyFrom(new int[4]),
        () -> array.copyFrom(new int[2], 0, 3),
        () -> array.copyTo(new int[4]),
        () -> array.copyTo(new int[2], -1, 1));
    assertRefused(() -> array.slice(2, 1), () -> array.copyFrom(new int[3], 2, 1));
    assertArrayEquals(new int[] {1, 2, 3}, array.toArray());
  }

  @Test
  void refusesImpossibleCounts() {
    assertRefused(
        () -> stream.allocate(int[].class, -1),
        () -> stream.allocate(int[].class, Long.MIN_VALUE),
        () -> stream.allocate(long[].class, (1L << 61) + 1));
    assertCode(CudaError.MemoryAllocation, () -> stream.allocate(long[].class, 1L << 45));
  }

  @Test
  void refusesOtherTypes() {
    for (Class<?> type :
        List.of(String[].class, boolean[].class, float.class, Float[].class, float[][].class)) {
      assertMentions(
          assertThrows(IllegalArgumentException.class, () -> stream.allocate(type, 1)),
          "but is " + type.getTypeName());
      assertRefused(() -> CudaArray.over(type, out));
    }
    assertRefused(
        () -> stream.upload(new String[] {"x"}),
        () -> stream.upload(new Float[] {1f}),
        () -> stream.upload(new boolean[1][1]),
        () -> stream.upload(new float[1][1][1]),
        () -> stream.upload(new Object[] {new int[1], new float[1]}));
  }

  @Test
  void refusesAnArrayOfAnotherTypeThroughAnUncheckedCast() throws CudaException {
    @SuppressWarnings("unchecked")
    CudaArray<Object> array = (CudaArray<Object>) (CudaArray<?>) ints(1, 2);
    assertAllThrow(
        ClassCastException.class,
        () -> array.copyTo(new byte[2]),
        () -> array.copyFrom(new float[2]));
  }

  @Test
  void refusesNull() throws CudaException {
    CudaArray<int[]> array = ints(1);
    assertAllThrow(
        NullPointerException.class,
        () -> stream.allocate(null, 1),
        () -> stream.upload((int[]) null),
        () -> stream.upload((int[][]) null),
        () -> CudaArray.over(null, out),
        () -> CudaArray.over(int[].class, null),
        () -> array.copyFrom(null),
        () -> array.copyTo(null, 0, 0));
    assertMentions(
        assertThrows(NullPointerException.class, () -> stream.upload(new int[][] {{1}, null})),
        "row 1");
  }

  @Test
  void mayBeEmpty() throws CudaException {
    for (CudaArray<int[]> empty :
        List.of(
            ints(),
            ints(1, 2).slice(2, 2),
            own(stream.allocate(int[].class, 0)),
            own(stream.upload(new int[0][])),
            own(stream.upload(new int[3][0])),
            CudaArray.over(int[].class, buffer(0)))) {
      assertEquals(0, empty.length());
      empty.copyFrom(new int[0]);
      assertArrayEquals(new int[0], empty.toArray());
      assertArrayEquals(new int[0], empty.slice(0, 0).toArray());
    }
  }

  @Test
  void joinsRaggedRows() throws CudaException {
    CudaArray<float[]> array = own(stream.upload(new float[][] {{}, {1, 2}, {}, {3}, {4, 5}, {}}));
    assertArrayEquals(new float[] {1, 2, 3, 4, 5}, array.toArray());
  }

  @Test
  @Tag("emulator")
  @OwnJvm(emulator = true, options = "-Dferrocuda.queue=false")
  void rowsAreNotSentOneByOne() throws CudaException {
    try (CudaStream uploads = new CudaStream(device)) {
      uploads.upload(new float[8000]).close();
      long before = Emulator.calls(null);
      uploads.upload(new float[1000][8]).close();
      long calls = Emulator.calls(null) - before;
      assertTrue(calls < 100, calls + " driver calls");
    }
  }

  @Test
  @Tag("slow")
  void rowsMayBeLongerThanAJavaArray() throws CudaException {
    // An odd length makes rows straddle the transfers.
    byte[] row = randomBytes(1_000_003, 1);
    byte[][] rows = new byte[2150][];
    Arrays.fill(rows, row);
    long count = (long) rows.length * row.length;
    CudaArray<byte[]> array = own(stream.upload(rows));
    assertEquals(count, array.longLength());
    for (long start = 0; start < count; start += row.length) {
      assertArrayEquals(row, array.slice(start, start + row.length).toArray());
    }
    assertMentions(assertThrows(ArithmeticException.class, array::length), count, "longLength");
    assertThrows(ArithmeticException.class, array::toArray);
    assertEquals(Integer.MAX_VALUE, array.slice(0, Integer.MAX_VALUE).length());
  }

  @Test
  @Tag("emulator")
  @OwnJvm(emulator = true, options = "-Dferrocuda.queue=false")
  void failedUploadFreesItsMemory() throws CudaException {
    int unknownError = 999;
    try (CudaStream uploads = new CudaStream(device)) {
      uploads.upload(new int[1 << 20]).close();
      uploads.synchronize();
      long free = device.getFreeMemory();
      Emulator.failEveryCall("cuMemcpyHtoDAsync_v2", unknownError);
      assertCode(CudaError.Unknown, () -> uploads.upload(new int[1 << 20]));
      assertCode(CudaError.Unknown, () -> uploads.upload(new int[1024][1024]));
      Emulator.disarm();
      uploads.synchronize();
      assertEquals(free, device.getFreeMemory());
    }
  }

  @Test
  void liesOverABufferWithoutOwningIt() throws CudaException {
    CudaBuffer buffer = bufferOf(new byte[] {1, 0, 2, 0, 3, 0});
    CudaArray<short[]> whole = CudaArray.over(short[].class, buffer);
    CudaArray<short[]> rest = CudaArray.over(short[].class, buffer.atOffset(2));
    whole.copyFrom(new short[] {4, 5});
    whole.close();
    assertClosed(whole::toArray);
    assertArrayEquals(new short[] {5, 3}, rest.toArray());
    assertArrayEquals(new byte[] {4, 0, 5, 0, 3, 0}, bytesOf(buffer));
    buffer.close();
    assertClosed(rest::toArray, () -> CudaArray.over(short[].class, buffer));
  }

  @Test
  void refusesABufferThatSplitsAnElement() throws CudaException {
    CudaBuffer buffer = buffer(16);
    assertMentions(
        assertThrows(
            IllegalArgumentException.class,
            () -> CudaArray.over(double[].class, buffer.slice(4, 12))),
        "double[]",
        "multiples of 8",
        "offset 4");
    assertRefused(() -> CudaArray.over(int[].class, buffer.slice(0, 6)));
    assertEquals(2, CudaArray.over(int[].class, buffer.slice(4, 12)).length());
  }

  @Test
  void closingASliceLeavesTheArrayOpen() throws CudaException {
    CudaArray<int[]> array = ints(1, 2);
    for (CudaArray<int[]> slice : List.of(array.slice(0, 1), array.slice(0, 2))) {
      slice.close();
      assertClosed(slice::toArray, () -> contract("store").launch(ONE_THREAD, slice, 9));
    }
    assertArrayEquals(new int[] {1, 2}, array.toArray());
  }

  @Test
  void refusesUseAfterClose() throws CudaException {
    CudaArray<int[]> array = ints(1, 2);
    CudaArray<int[]> slice = array.slice(0, 1);
    CudaKernel store = contract("store");
    Parameters earlier = new Parameters(2).add(array).add(1);
    array.close();
    array.close();
    assertEquals(2, array.length());
    assertClosed(
        array::toArray,
        slice::toArray,
        () -> array.slice(0, 2),
        () -> array.copyFrom(new int[1]),
        () -> array.copyTo(new int[1]),
        () -> array.asBuffer().fillInt(0, 1),
        () -> store.launch(ONE_THREAD, array, 1),
        () -> store.launch(ONE_THREAD, earlier),
        () -> store.launch(null, earlier),
        () -> new Parameters(1).add(array),
        () -> new Parameters(1).addStruct(struct(array)));
  }

  @Test
  void isAnArgumentOfALaunchAndItsLengthAnInt() throws CudaException {
    CudaGrid grid = new CudaGrid(1, 32).withStream(stream);
    CudaArray<float[]> x = own(stream.upload(new float[] {1, 2}));
    CudaArray<float[]> y = own(stream.upload(new float[] {10, 20, 30}));
    CudaKernel saxpy = contract("saxpy");
    saxpy.launch(grid, y, x, 2f, x.length());
    assertArrayEquals(new float[] {12, 24, 30}, y.toArray());
    saxpy.bind(Saxpy.class).launch(grid, y.slice(1, 3), x, 1f, x.length());
    assertArrayEquals(new float[] {12, 25, 32}, y.toArray());
  }

  @Test
  void isRefusedForAParameterThatIsNoPointer() throws CudaException {
    CudaArray<int[]> array = ints(1);
    CudaKernel store = contract("store");
    assertRefused(
        () -> store.launch(ONE_THREAD, array, array), () -> store.bind(ArrayForAnInt.class));
  }

  @Test
  void goesIntoParameters() throws CudaException {
    CudaArray<int[]> array = ints(0, 0, 0);
    CudaKernel store = contract("store");
    Parameters parameters = new Parameters(2).add(array).add(4);
    store.launch(ONE_THREAD, parameters);
    store.launch(ONE_THREAD, parameters.set(0, array.slice(1, 2)).set(1, 5));
    store.launch(ONE_THREAD, new Parameters(array.slice(2, 3), 6));
    assertArrayEquals(new int[] {4, 5, 6}, array.toArray());
    assertRefused(() -> parameters.set(0, stream));
  }

  @Test
  void parametersStillTakeABareNull() throws CudaException {
    CudaArray<int[]> array = ints(7);
    CudaKernel store = contract("store");
    store.launch(ONE_THREAD, new Parameters(2).add(array).add(null));
    assertArrayEquals(new int[] {0}, array.toArray());
    array.copyFrom(new int[] {7});
    store.launch(ONE_THREAD, new Parameters(array, 1).set(1, null));
    assertArrayEquals(new int[] {0}, array.toArray());
  }

  @Test
  void isAPointerInAStruct() throws CudaException {
    CudaArray<int[]> field = ints(66, 77).slice(1, 2);
    CudaStruct mixed = struct((byte) 1, 2.0, (short) 3, 4, true, 5L, 'x', 6f, field, (byte) 7);
    echo("echoMixed", (byte) 8, mixed, (short) 9);
    assertEchoed(8, 1, 2.0, 3, 4, true, 5L, 'x', 6f, 77, 7, 9);
  }

  @Test
  void isAllocatedAndPassedInsideARecording() throws CudaException {
    CudaKernel store = contract("store");
    List<CudaArray<int[]>> made = new ArrayList<>();
    try (CudaGraph graph =
        stream.record(
            () -> {
              made.add(own(stream.allocate(int[].class, 1)));
              store.launch(ONE_THREAD, made.get(0), 42);
            })) {
      graph.launch(stream);
      assertArrayEquals(new int[] {42}, made.get(0).toArray());
    }
  }

  private CudaArray<int[]> ints(int... values) throws CudaException {
    return own(stream.upload(values));
  }

  private static CudaKernel contract(String name) throws CudaException {
    return Kernels.shared("contract", name);
  }

  private static void assertAllThrow(Class<? extends Throwable> type, Executable... calls) {
    for (int i = 0; i < calls.length; i++) {
      assertThrows(type, calls[i], "call " + i);
    }
  }

  @Test
  void aRecordedUploadIsRepeatedByEachReplay() throws CudaException {
    CudaArray<int[]> result = own(stream.allocate(int[].class, 3));
    int[][] rows = {{1}, {2, 3}};
    CudaGraph graph =
        own(
            stream.record(
                () -> {
                  try (CudaArray<int[]> values = stream.upload(rows)) {
                    result.asBuffer().copyFrom(values.asBuffer(), 0, 12);
                    values.asBuffer().fillInt(0, 3);
                  }
                }));
    rows[0][0] = 9;
    for (int replay = 0; replay < 2; replay++) {
      result.copyFrom(new int[3]);
      graph.launch(stream);
      assertArrayEquals(new int[] {1, 2, 3}, result.toArray());
    }
  }
}
