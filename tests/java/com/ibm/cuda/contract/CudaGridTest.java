package com.ibm.cuda.contract;

import static com.ibm.cuda.contract.Fixtures.KIB;
import static com.ibm.cuda.contract.Fixtures.ONE_THREAD;
import static com.ibm.cuda.contract.Fixtures.firstInt;
import static com.ibm.cuda.support.CudaAssertions.assertCode;
import static com.ibm.cuda.support.CudaAssertions.assertMentions;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import com.ibm.cuda.CudaBuffer;
import com.ibm.cuda.CudaError;
import com.ibm.cuda.CudaException;
import com.ibm.cuda.CudaFunction;
import com.ibm.cuda.CudaGrid;
import com.ibm.cuda.CudaKernel;
import com.ibm.cuda.CudaModule;
import com.ibm.cuda.CudaStream;
import com.ibm.cuda.Dim3;
import com.ibm.cuda.support.DeviceTest;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.MethodSource;

/** {@code CudaGrid} and {@code Dim3}, and how a grid reaches the device. */
class CudaGridTest extends DeviceTest {
  private static List<Object> fields(CudaGrid grid) {
    return Arrays.asList(
        grid.gridDimX,
        grid.gridDimY,
        grid.gridDimZ,
        grid.blockDimX,
        grid.blockDimY,
        grid.blockDimZ,
        grid.sharedMemBytes,
        grid.stream);
  }

  @Test
  void constructorsTakeTheGridFirstAndFillInTheRest() throws CudaException {
    CudaStream stream = stream();
    Dim3 blocks = new Dim3(2, 3, 4);
    Dim3 threads = new Dim3(5, 6);
    assertEquals(Arrays.asList(2, 1, 1, 5, 1, 1, 0, null), fields(new CudaGrid(2, 5)));
    assertEquals(Arrays.asList(2, 1, 1, 5, 1, 1, 9, null), fields(new CudaGrid(2, 5, 9)));
    assertEquals(Arrays.asList(2, 1, 1, 5, 1, 1, 0, stream), fields(new CudaGrid(2, 5, stream)));
    assertEquals(
        Arrays.asList(-2, 1, 1, 0, 1, 1, -9, stream), fields(new CudaGrid(-2, 0, -9, stream)));
    assertEquals(
        Arrays.asList(2, 3, 4, 7, 1, 1, 0, null), fields(new CudaGrid(blocks, new Dim3(7))));
    assertEquals(
        Arrays.asList(2, 3, 4, 5, 6, 1, 9, null), fields(new CudaGrid(blocks, threads, 9)));
    assertEquals(
        Arrays.asList(2, 3, 4, 5, 6, 1, 0, stream), fields(new CudaGrid(blocks, threads, stream)));
    assertEquals(
        Arrays.asList(2, 3, 4, 5, 6, 1, 9, stream),
        fields(new CudaGrid(blocks, threads, 9, stream)));
  }

  @Test
  void kernelSeesTheNumbersThatTheGridCopied() throws CudaException {
    Dim3 blocks = new Dim3(2, 3, 4);
    CudaGrid grid = new CudaGrid(blocks, new Dim3(5, 6, 7));
    blocks.x = 99;
    CudaBuffer out = buffer(6 * Integer.BYTES);
    Fixtures.kernel("geometry").launch(grid, out);
    assertArrayEquals(new int[] {2, 3, 4, 5, 6, 7}, intsOf(out));
  }

  @Test
  void dynamicSharedMemoryReachesTheKernel() throws CudaException {
    CudaBuffer data = buffer(64 * Integer.BYTES);
    data.copyFrom(IntStream.range(0, 64).toArray());
    Fixtures.kernel("reverseDynamic").launch(new CudaGrid(1, 64, 64 * Integer.BYTES), data);
    assertArrayEquals(IntStream.range(0, 64).map(i -> 63 - i).toArray(), intsOf(data));
  }

  static Stream<Arguments> pastALimit() {
    Dim3 one = new Dim3(1);
    return Stream.of(
        Arguments.of(new CudaGrid(1, 1025), 1024),
        Arguments.of(new CudaGrid(one, new Dim3(32, 33)), 1024),
        Arguments.of(new CudaGrid(one, new Dim3(65536, 65536)), 1024),
        Arguments.of(new CudaGrid(one, new Dim3(1, 1, 65)), 64),
        Arguments.of(new CudaGrid(new Dim3(1, 65536), one), 65535),
        Arguments.of(new CudaGrid(new Dim3(1, 1, 65536), one), 65535));
  }

  @ParameterizedTest(name = "[{index}] limit {1}")
  @MethodSource("pastALimit")
  void sizePastALimitOfTheDeviceIsRefusedWithThatLimit(CudaGrid grid, int limit)
      throws CudaException {
    assertMentions(assertNothingIsLaunched(grid), limit);
  }

  @ParameterizedTest
  @CsvSource({"0, 1, 0", "1, 0, 0", "-1, 1, 0", "1, -1, 0", "1, 1, -1", "1, 1, 16777216"})
  void senselessSizeFailsAtLaunch(int blocks, int threads, int sharedBytes) throws CudaException {
    assertFalse(assertNothingIsLaunched(new CudaGrid(blocks, threads, sharedBytes)).isFatal());
  }

  private CudaException assertNothingIsLaunched(CudaGrid grid) throws CudaException {
    CudaKernel increment = Fixtures.kernel("increment");
    CudaBuffer total = bufferOf(new byte[Integer.BYTES]);
    CudaException refusal = assertCode(CudaError.InvalidValue, () -> increment.launch(grid, total));
    increment.launch(ONE_THREAD, total);
    assertEquals(1, firstInt(total));
    return refusal;
  }

  @Test
  void blockPastTheKernelsOwnBoundIsRefusedWithThatBound() throws CudaException {
    CudaKernel bounded = Fixtures.kernel("reverseStatic");
    assertMentions(
        assertCode(CudaError.InvalidValue, () -> bounded.launch(new CudaGrid(1, 128), buffer(512))),
        96);
  }

  @Test
  void blockThatNeedsTooManyRegistersIsOutOfResources() throws CudaException {
    CudaKernel hungry = new CudaKernel(own(new CudaModule(device, Ptx.registerHungry())), "hungry");
    int limit = hungry.getAttribute(CudaFunction.ATTRIBUTE_MAX_THREADS_PER_BLOCK);
    assertTrue(limit < 1024, "limit " + limit);
    assertMentions(
        assertCode(
            CudaError.LaunchOutOfResources,
            () -> hungry.launch(new CudaGrid(1, 1024), buffer(KIB))),
        limit);
  }
}
