package com.ibm.cuda.extensions;

import static com.ibm.cuda.support.CudaAssertions.assertCode;
import static com.ibm.cuda.support.CudaAssertions.assertMentions;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import com.ibm.cuda.Cuda;
import com.ibm.cuda.CudaDevice;
import com.ibm.cuda.CudaError;
import com.ibm.cuda.CudaException;
import com.ibm.cuda.CudaGrid;
import com.ibm.cuda.CudaKernel;
import com.ibm.cuda.CudaModule;
import com.ibm.cuda.CudaStream;
import com.ibm.cuda.Dim3;
import com.ibm.cuda.support.Kernels;
import com.ibm.cuda.support.NeedsGpu;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Kernels with {@code __block_size__}, whose grids count clusters and not blocks. */
class ClusterGridTest extends ExtensionTest {
  private static final String KERNEL = "countInPairs";
  private static final int BLOCK = 32;
  private static final int CLUSTER = 2 * BLOCK;

  @BeforeEach
  void needsClustersAndCuda13() throws CudaException {
    assumeTrue(device.getAttribute(CudaDevice.ATTRIBUTE_COMPUTE_CAPABILITY) >= 90, "no clusters");
    assumeTrue(Cuda.getDriverVersion() >= 13000, "the driver is older than CUDA 13");
  }

  @Test
  void fromPtx() throws CudaException {
    assertCountsClusters(Kernels.shared("block_size", KERNEL));
  }

  @Test
  void fromSource() throws CudaException {
    CudaModule module = own(CudaModule.compile(device, Kernels.text("block_size.cu")));
    assertCountsClusters(new CudaKernel(module, KERNEL));
  }

  @ParameterizedTest
  @ValueSource(strings = {".cubin", "-zstd.fatbin", "-lz4.fatbin"})
  @NeedsGpu
  void fromABinaryImage(String ending) throws CudaException {
    int capability = device.getAttribute(CudaDevice.ATTRIBUTE_COMPUTE_CAPABILITY);
    assumeTrue(ending.endsWith("fatbin") || capability == 90);
    CudaModule module = own(new CudaModule(device, Kernels.bytes("images/block_size" + ending)));
    assertCountsClusters(new CudaKernel(module, KERNEL));
  }

  @ParameterizedTest
  @EnumSource(Route.class)
  void everyRouteRunsTheSameThreads(Route route) throws CudaException {
    CudaKernel kernel = Kernels.shared("block_size", KERNEL);
    CudaStream stream = stream();
    Words threads = words();
    route.run(
        stream,
        () -> {
          for (int i = 0; i < 20; i++) {
            kernel.launch(new CudaGrid(3, BLOCK, stream), threads.buffer);
          }
        });
    threads.expected[0] = 20 * 3 * CLUSTER;
    threads.verify();
  }

  @Test
  void refusesAnotherBlockSizeOrTooManyClusters() throws CudaException {
    CudaKernel kernel = Kernels.shared("block_size", KERNEL);
    assertMentions(
        assertCode(CudaError.InvalidValue, () -> resultOf(kernel, new CudaGrid(1, 16))), BLOCK);
    assertCode(CudaError.InvalidValue, () -> resultOf(kernel, new CudaGrid(1 << 30, BLOCK)));
  }

  private void assertCountsClusters(CudaKernel kernel) throws CudaException {
    for (int clusters = 1; clusters <= 3; clusters++) {
      int threads = clusters * CLUSTER;
      assertEquals(threads, resultOf(kernel, new CudaGrid(clusters, BLOCK)));
      assertEquals(threads, resultOf(kernel, kernel.gridFor(threads)));
      assertEquals(threads, resultOf(kernel, kernel.gridFor(threads + 1L - CLUSTER)));
    }
    assertEquals(15 * CLUSTER, resultOf(kernel, new CudaGrid(new Dim3(3, 5), new Dim3(BLOCK))));
  }
}
