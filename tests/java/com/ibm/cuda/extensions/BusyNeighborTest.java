package com.ibm.cuda.extensions;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;

import com.ibm.cuda.CudaBuffer;
import com.ibm.cuda.CudaError;
import com.ibm.cuda.CudaGrid;
import com.ibm.cuda.CudaKernel;
import com.ibm.cuda.CudaStream;
import com.ibm.cuda.support.Kernels;
import com.ibm.cuda.support.NeedsGpu;
import com.ibm.cuda.support.OtherLibrary;
import com.ibm.cuda.support.OwnJvm;
import com.ibm.cuda.support.Threads;
import jcuda.Pointer;
import jcuda.driver.CUfunction;
import jcuda.driver.CUmodule;
import jcuda.driver.CUresult;
import jcuda.driver.CUstream;
import jcuda.driver.JCudaDriver;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Queued work beside kernels that run for long, or until the program stops them. */
@Tag("overlap")
@SuppressWarnings("try")
class BusyNeighborTest extends QueueingTest {
  @Test
  @OwnJvm
  void anotherThreadCanStopTheKernelThatAnUploadIsBehind() throws Exception {
    prepare();
    CudaKernel await = Kernels.shared("neighbors", "awaitFlag");
    CudaBuffer flag = bufferOf(new byte[8]);
    flag.fillInt(0, 2);
    device.synchronize();
    await.launch(ONE_THREAD, flag);
    var stopper =
        Threads.start(
            () -> {
              Thread.sleep(100);
              flag.fillIntAsync(1, 1, nonBlockingStream());
            });
    words.upload(random);
    Threads.join(stopper);
    assertArrayEquals(new int[] {1, 0}, intsOf(flag), "the kernel gave up");
    words.verify();
  }

  @Test
  @NeedsGpu
  @OwnJvm
  void anUploadAmongLaunchesStopsAKernelThatFillsTheDevice() throws Exception {
    prepare();
    CudaKernel await = Kernels.shared("neighbors", "awaitFlag");
    CudaStream other = nonBlockingStream();
    CudaBuffer flag = bufferOf(new byte[8]);
    Threads.Task stop =
        () -> {
          flag.copyFrom(new int[] {1});
          sequence.fold(null, words, 2);
        };
    repeat(null, stop);
    await.launch(ONE_THREAD.withStream(other), flag);
    flag.copyFrom(new int[2]);
    await.launch(new CudaGrid(await.getMaxResidentBlocks(1024, 0), 1024, other), flag);
    Thread.sleep(20);
    once(null, stop);
    assertArrayEquals(new int[] {1, 0}, intsOf(flag), "the kernel gave up");
    words.verify();
  }

  @Test
  @NeedsGpu
  void graphsKeepTheirStreamsPriority() throws Exception {
    CudaKernel spin = Kernels.shared("spin", "spin");
    CudaStream low = nonBlockingStream();
    CudaStream high = own(new CudaStream(device, CudaStream.FLAG_NON_BLOCKING, -1));
    repeat(high, () -> sequence.fold(high, words, 16));
    // About half a second of blocks that leave no room for another thread.
    int blocks = 2500 * spin.getMaxResidentBlocks(1024, 0);
    spin.launch(new CudaGrid(blocks, 1024, low), 200_000L);
    assertEquals(CudaError.NotReady, low.query());
    Thread.sleep(20);
    try (var batch = high.batch()) {
      sequence.fold(high, words, 16);
    }
    high.synchronize();
    assertEquals(CudaError.NotReady, low.query());
    words.verify();
  }

  @Test
  @NeedsGpu
  @OwnJvm(options = OtherLibrary.JVM_OPTION)
  void buildingGraphsDoesNotWaitForAnotherLibrarysOwnStream() throws Exception {
    prepare();
    CudaStream[] streams = {stream, stream()};
    OtherLibrary.load();
    CUmodule module = new CUmodule();
    CUfunction spin = new CUfunction();
    CUstream theirs = new CUstream();
    JCudaDriver.cuModuleLoadData(module, (Kernels.text("spin.ptx") + '\0').getBytes(UTF_8));
    JCudaDriver.cuModuleGetFunction(spin, module, "spin");
    JCudaDriver.cuStreamCreateWithPriority(theirs, CudaStream.FLAG_NON_BLOCKING, 0);
    Pointer time = Pointer.to(Pointer.to(new long[] {3_000_000_000L}));
    JCudaDriver.cuLaunchKernel(spin, 1, 1, 1, 1, 1, 1, 0, theirs, time, null);
    for (CudaStream target : streams) {
      for (int length = 25; length < 145; length++) {
        for (int round = 0; round < 6; round++) {
          try (var batch = target.batch()) {
            sequence.fold(target, words, length);
          }
          target.synchronize();
        }
      }
    }
    JCudaDriver.setExceptionsEnabled(false);
    assertEquals(CUresult.CUDA_ERROR_NOT_READY, JCudaDriver.cuStreamQuery(theirs));
    words.verify();
  }
}
