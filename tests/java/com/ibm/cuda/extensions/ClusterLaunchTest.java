package com.ibm.cuda.extensions;

import static com.ibm.cuda.support.CudaAssertions.assertCode;
import static com.ibm.cuda.support.CudaAssertions.assertMentions;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import com.ibm.cuda.CudaDevice;
import com.ibm.cuda.CudaError;
import com.ibm.cuda.CudaException;
import com.ibm.cuda.CudaGrid;
import com.ibm.cuda.CudaKernel;
import com.ibm.cuda.CudaStream;
import com.ibm.cuda.Dim3;
import com.ibm.cuda.support.Kernels;
import com.ibm.cuda.support.OwnJvm;
import java.util.Arrays;
import java.util.List;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.function.Executable;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** Thread-block clusters, asked for at the launch or compiled into the kernel. */
class ClusterLaunchTest extends ExtensionTest {
  private CudaKernel place;
  private CudaKernel placeInPairs;
  private CudaStream stream;
  private Words words;

  @BeforeEach
  void prepare() throws CudaException {
    assumeTrue(device.getAttribute(CudaDevice.ATTRIBUTE_COMPUTE_CAPABILITY) >= 90, "no clusters");
    place = Kernels.shared("clusters", "place");
    placeInPairs = Kernels.shared("clusters", "placeInPairs");
    stream = stream();
    words = words();
  }

  @ParameterizedTest
  @EnumSource(Route.class)
  void runsInOrderWithOtherLaunches(Route route) throws CudaException {
    Sequence sequence = sequence();
    CudaGrid grid = new CudaGrid(WORDS, 32, stream);
    CudaGrid inFours = grid.withCluster(4);
    route.run(
        stream,
        () -> {
          for (int round = 0; round < 3; round++) {
            sequence.run(random, stream, words, 9);
            launch(place, inFours, 4);
            launch(place, grid, 1);
            sequence.run(random, stream, words, 9);
            launch(placeInPairs, grid, 2);
            launch(place, new CudaGrid(WORDS, 32).withCluster(8).withStream(stream), 8);
          }
          for (int i = 0; i < 40; i++) {
            launch(placeInPairs, grid, 2);
          }
        });
    words.verify();
  }

  @Test
  void takesAClusterOfTwoDimensionsAndCopiesIt() throws CudaException {
    Dim3 cluster = new Dim3(2, 2);
    CudaGrid grid = new CudaGrid(new Dim3(4, 2), new Dim3(32)).withCluster(cluster);
    cluster.x = 1;
    assertEquals(List.of(4, 2), List.of(grid.gridDimX, grid.gridDimY), "still in blocks");
    place.launch(grid, words.buffer);
    assertArrayEquals(new int[] {40, 41, 40, 41, 42, 43, 42, 43}, intsOf(words.buffer));
  }

  @Test
  void refusesAClusterThatDoesNotFitAndCarriesOn() throws CudaException {
    List<Executable> launches =
        List.of(
            () -> place.launch(new CudaGrid(WORDS, 1).withCluster(3), words.buffer),
            () -> place.launch(new CudaGrid(64, 1).withCluster(64), buffer(256)),
            () -> placeInPairs.launch(new CudaGrid(3, 1), words.buffer));
    for (Executable launch : launches) {
      assertFalse(assertThrows(CudaException.class, launch).isFatal());
    }
    launch(place, new CudaGrid(WORDS, 1).withCluster(2), 2);
    words.verify();
  }

  @Test
  @OwnJvm(settings = "CAPABILITY=86")
  void aDeviceWithoutThemSaysSo() throws CudaException {
    CudaKernel visit = Kernels.shared("launch_modes", "visit");
    CudaGrid grid = new CudaGrid(2, 1);
    assertMentions(
        assertCode(CudaError.NotSupported, () -> resultOf(visit, grid.withCluster(2), 1)),
        "cluster");
    assertEquals(1, resultOf(visit, grid, 1));
  }

  private void launch(CudaKernel kernel, CudaGrid grid, int size) throws CudaException {
    kernel.launch(grid, words.buffer);
    Arrays.setAll(words.expected, i -> words.expected[i] * 100 + size * 10 + i % size);
  }
}
