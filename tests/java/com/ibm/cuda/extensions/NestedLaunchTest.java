package com.ibm.cuda.extensions;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import com.ibm.cuda.CudaBatch;
import com.ibm.cuda.CudaBuffer;
import com.ibm.cuda.CudaGrid;
import com.ibm.cuda.CudaJitInputType;
import com.ibm.cuda.CudaKernel;
import com.ibm.cuda.CudaLinker;
import com.ibm.cuda.CudaModule;
import com.ibm.cuda.support.DeviceTest;
import com.ibm.cuda.support.Kernels;
import com.ibm.cuda.support.NeedsGpu;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;

/** Kernels that launch kernels, which a chain cannot be rewritten to. */
@NeedsGpu
@SuppressWarnings("try")
class NestedLaunchTest extends DeviceTest {
  @Test
  void keepTheirPlaceInABatch() throws Exception {
    Path runtime = Nvrtc.file().resolveSibling("libcudadevrt.a");
    assumeTrue(Files.exists(runtime), "no device runtime beside NVRTC");
    CudaLinker linker = own(new CudaLinker(device));
    linker.add(CudaJitInputType.PTX, Kernels.bytes("nested.ptx"), "nested");
    linker.add(CudaJitInputType.LIBRARY, Files.newInputStream(runtime), "cudadevrt");
    CudaKernel nested =
        new CudaKernel(own(new CudaModule(device, linker.complete())), "foldInChild");
    CudaKernel plain = Kernels.shared("sequence", "fold");
    CudaBuffer word = bufferOf(new byte[Integer.BYTES]);

    int expected = 0;
    try (CudaBatch batch = device.batch()) {
      for (int step = 1; step <= 500; step++) {
        (step % 70 < 5 ? nested : plain).launch(new CudaGrid(1, 1), word, step);
        expected = expected * 31 + step;
      }
    }
    int[] actual = new int[1];
    word.copyTo(actual);
    assertEquals(expected, actual[0]);
  }
}
