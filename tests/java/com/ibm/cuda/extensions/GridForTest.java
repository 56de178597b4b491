package com.ibm.cuda.extensions;

import static com.ibm.cuda.support.CudaAssertions.assertCode;
import static com.ibm.cuda.support.CudaAssertions.assertMentions;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertSame;
import static org.junit.jupiter.api.Assertions.assertTrue;

import com.ibm.cuda.CudaDevice;
import com.ibm.cuda.CudaError;
import com.ibm.cuda.CudaException;
import com.ibm.cuda.CudaFunction;
import com.ibm.cuda.CudaGrid;
import com.ibm.cuda.CudaKernel;
import com.ibm.cuda.CudaStream;
import com.ibm.cuda.Dim3;
import com.ibm.cuda.support.Kernels;
import java.util.Arrays;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Grids from the occupancy calculator, and copies of grids. */
class GridForTest extends ExtensionTest {
  @ParameterizedTest
  @ValueSource(ints = {1, 31, 32, 33, 1024, 1025, 50_003})
  void givesEachElementOneThread(int elements) throws CudaException {
    for (String name : List.of("visit", "visitInSmallBlocks")) {
      CudaKernel visit = Kernels.shared("launch_modes", name);
      CudaGrid grid = assertCovers(elements, visit);
      Words visits = own(new Words(device, elements + 1));
      visit.launch(grid, visits.buffer, elements);
      Arrays.fill(visits.expected, 0, elements, 1);
      visits.verify();
    }
  }

  @Test
  void countsBeyondTheRangeOfAnInt() throws CudaException {
    CudaGrid grid = assertCovers((1L << 33) + 1, Kernels.shared("launch_modes", "visit"));
    assertEquals(0, grid.blockDimX % device.getAttribute(CudaDevice.ATTRIBUTE_WARP_SIZE));
  }

  @Test
  void refusesCountsThatNoGridHas() throws CudaException {
    CudaKernel visit = Kernels.shared("launch_modes", "visit");
    assertRefused(() -> visit.gridFor(-1));
    assertMentions(
        assertCode(CudaError.InvalidValue, () -> visit.gridFor(Long.MAX_VALUE)),
        device.getAttribute(CudaDevice.ATTRIBUTE_MAX_GRID_DIM_X));
  }

  @Test
  void copiesOfAGridKeepItsOtherSettings() throws CudaException {
    CudaStream stream = stream();
    CudaGrid original = new CudaGrid(new Dim3(2, 4, 6), new Dim3(3, 5, 7), 99, stream);
    for (CudaGrid copy :
        List.of(original.cooperative(), original.withCluster(2), original.withStream(null))) {
      assertArrayEquals(
          new int[] {2, 4, 6, 3, 5, 7, 99},
          new int[] {
            copy.gridDimX,
            copy.gridDimY,
            copy.gridDimZ,
            copy.blockDimX,
            copy.blockDimY,
            copy.blockDimZ,
            copy.sharedMemBytes
          });
    }
    assertNull(original.withStream(null).stream);
    assertSame(stream, original.cooperative().withCluster(2).stream);
  }

  private static CudaGrid assertCovers(long elements, CudaKernel kernel) throws CudaException {
    CudaGrid grid = kernel.gridFor(elements);
    long threads = (long) grid.gridDimX * grid.blockDimX;
    assertTrue(threads >= elements && threads - grid.blockDimX < elements, "threads: " + threads);
    assertTrue(grid.blockDimX <= kernel.getAttribute(CudaFunction.ATTRIBUTE_MAX_THREADS_PER_BLOCK));
    assertEquals(1, grid.gridDimY * grid.gridDimZ * grid.blockDimY * grid.blockDimZ);
    assertEquals(0, grid.sharedMemBytes);
    assertNull(grid.stream);
    return grid;
  }
}
