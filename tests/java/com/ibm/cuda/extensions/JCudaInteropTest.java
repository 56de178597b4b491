package com.ibm.cuda.extensions;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;

import com.ibm.cuda.CudaBatch;
import com.ibm.cuda.CudaBuffer;
import com.ibm.cuda.CudaException;
import com.ibm.cuda.CudaStream;
import com.ibm.cuda.support.Kernels;
import com.ibm.cuda.support.NeedsGpu;
import com.ibm.cuda.support.OwnJvm;
import java.lang.reflect.Field;
import jcuda.NativePointerObject;
import jcuda.Pointer;
import jcuda.driver.CUcontext;
import jcuda.driver.CUdevice;
import jcuda.driver.CUdeviceptr;
import jcuda.driver.CUfunction;
import jcuda.driver.CUmodule;
import jcuda.driver.CUstream;
import jcuda.driver.JCudaDriver;
import org.junit.jupiter.api.Test;

/** ferrocuda and JCuda's driver API in one JVM, each launching on the other's memory and stream. */
@NeedsGpu
@SuppressWarnings("try")
class JCudaInteropTest extends ExtensionTest {
  private final CUfunction theirFold = new CUfunction();
  private Sequence sequence;

  /** JCuda's own JNI code does not pass {@code -Xcheck:jni}. */
  @Test
  @OwnJvm(options = "-XX:-CheckJNICalls")
  void eachSideLaunchesOnTheOthersMemoryAndStream() throws Exception {
    sequence = sequence();
    JCudaDriver.setExceptionsEnabled(true);
    JCudaDriver.cuInit(0);
    CUdevice theirDevice = new CUdevice();
    JCudaDriver.cuDeviceGet(theirDevice, 0);
    CUcontext primary = new CUcontext();
    JCudaDriver.cuDevicePrimaryCtxRetain(primary, theirDevice);
    JCudaDriver.cuCtxSetCurrent(primary);
    CUmodule module = new CUmodule();
    JCudaDriver.cuModuleLoadData(module, (Kernels.text("sequence.ptx") + '\0').getBytes(UTF_8));
    JCudaDriver.cuModuleGetFunction(theirFold, module, "fold");

    onOurMemoryAndStream();
    onTheirMemoryAndStream();
    onTheDefaultStream();
    underTheirOwnContext(theirDevice);
  }

  private void onOurMemoryAndStream() throws Exception {
    Words words = words();
    CudaStream stream = nonBlockingStream();
    CUstream theirStream = new CUstream();
    handle().setLong(theirStream, stream.getHandle());
    takeTurns(stream, words.buffer, theirStream, pointerTo(words.buffer), words.expected);
    stream.synchronize();
    words.verify();
  }

  private void onTheirMemoryAndStream() throws Exception {
    int[] expected = {0};
    CUdeviceptr memory = new CUdeviceptr();
    JCudaDriver.cuMemAlloc(memory, Integer.BYTES);
    CUstream theirStream = new CUstream();
    JCudaDriver.cuStreamCreateWithPriority(theirStream, CudaStream.FLAG_NON_BLOCKING, 0);

    try (CudaBuffer buffer = CudaBuffer.wrap(device, handle().getLong(memory), Integer.BYTES);
        CudaStream stream = CudaStream.wrap(device, handle().getLong(theirStream))) {
      buffer.fillIntAsync(0, 1, stream);
      takeTurns(stream, buffer, theirStream, memory, expected);
    }

    // Closing the wrappers released nothing: both are still JCuda's to use and to release.
    launchTheirs(theirStream, memory, expected, 9);
    JCudaDriver.cuStreamSynchronize(theirStream);
    int[] actual = new int[1];
    JCudaDriver.cuMemcpyDtoH(Pointer.to(actual), memory, Integer.BYTES);
    assertArrayEquals(expected, actual);
    JCudaDriver.cuStreamDestroy(theirStream);
    JCudaDriver.cuMemFree(memory);
  }

  private void onTheDefaultStream() throws CudaException {
    Words words = words();
    takeTurns(null, words.buffer, null, pointerTo(words.buffer), words.expected);
    words.verify();
  }

  private void underTheirOwnContext(CUdevice theirDevice) throws Exception {
    CUcontext own = new CUcontext();
    JCudaDriver.cuCtxCreate(own, 0, theirDevice);
    Words words = words();
    sequence.fold(null, words, 3);
    words.verify();
    CUcontext current = new CUcontext();
    JCudaDriver.cuCtxGetCurrent(current);
    assertEquals(handle().getLong(own), handle().getLong(current), "the current context");
    JCudaDriver.cuCtxDestroy(own);
  }

  /** JCuda cannot submit a batch, so the order holds only if ours has stopped queueing. */
  private void takeTurns(
      CudaStream stream,
      CudaBuffer buffer,
      CUstream theirStream,
      CUdeviceptr memory,
      int[] expected)
      throws CudaException {
    try (CudaBatch batch = open(stream)) {
      for (int value = 1; value <= 50; value++) {
        if (value % 10 == 0) {
          launchTheirs(theirStream, memory, expected, value);
        } else {
          sequence.fold.launch(ONE_THREAD.withStream(stream), buffer, value);
          expected[0] = expected[0] * 31 + value;
        }
      }
    }
  }

  private void launchTheirs(CUstream stream, CUdeviceptr memory, int[] expected, int value) {
    Pointer arguments = Pointer.to(Pointer.to(memory), Pointer.to(new int[] {value}));
    JCudaDriver.cuLaunchKernel(theirFold, 1, 1, 1, 1, 1, 1, 0, stream, arguments, null);
    expected[0] = expected[0] * 31 + value;
  }

  private static CUdeviceptr pointerTo(CudaBuffer buffer) throws CudaException {
    return new CUdeviceptr().withByteOffset(buffer.getAddress());
  }

  /** JCuda has no public way to read or set the raw value of its objects. */
  private static Field handle() throws NoSuchFieldException {
    Field field = NativePointerObject.class.getDeclaredField("nativePointer");
    field.setAccessible(true);
    return field;
  }
}
