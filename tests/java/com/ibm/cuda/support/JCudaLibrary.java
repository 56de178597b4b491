package com.ibm.cuda.support;

import com.ibm.cuda.CudaStream;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import jcuda.Pointer;
import jcuda.driver.CUcontext;
import jcuda.driver.CUdevice;
import jcuda.driver.CUdeviceptr;
import jcuda.driver.CUgraph;
import jcuda.driver.CUlimit;
import jcuda.driver.CUstream;
import jcuda.driver.CUstreamCaptureMode;
import jcuda.driver.JCudaDriver;

/** The other library on a GPU. */
final class JCudaLibrary implements OtherLibrary {
  private final CUdevice device = new CUdevice();

  /** Null until the context is made, and after a reset. */
  private CUcontext context;

  private CUstream nonBlocking;

  JCudaLibrary() {
    JCudaDriver.setExceptionsEnabled(true);
    JCudaDriver.cuInit(0);
    JCudaDriver.cuDeviceGet(device, 0);
    enter();
  }

  private void enter() {
    if (context == null) {
      context = new CUcontext();
      JCudaDriver.cuDevicePrimaryCtxRetain(context, device);
      JCudaDriver.cuCtxSetCurrent(context);
      nonBlocking = new CUstream();
      JCudaDriver.cuStreamCreateWithPriority(nonBlocking, CudaStream.FLAG_NON_BLOCKING, 0);
    }
    JCudaDriver.cuCtxSetCurrent(context);
  }

  @Override
  public void reset() {
    JCudaDriver.cuDevicePrimaryCtxReset(device);
    context = null;
  }

  @Override
  public long allocate(long bytes) {
    enter();
    Address address = new Address();
    JCudaDriver.cuMemAlloc(address, bytes);
    return address.value();
  }

  @Override
  public void write(long address, int value) {
    enter();
    JCudaDriver.cuMemsetD32Async(pointerTo(address), value, 1, new CUstream());
  }

  @Override
  public int read(long address) {
    enter();
    return readOn(new CUstream(), address);
  }

  @Override
  public int readAtOnce(long address) {
    enter();
    return readOn(nonBlocking, address);
  }

  @Override
  public long freeMemory() {
    enter();
    long[] free = new long[1];
    JCudaDriver.cuMemGetInfo(free, new long[1]);
    return free[0];
  }

  @Override
  public void beginCapture() {
    enter();
    JCudaDriver.cuStreamBeginCapture(
        nonBlocking, CUstreamCaptureMode.CU_STREAM_CAPTURE_MODE_GLOBAL);
  }

  @Override
  public boolean endCapture() {
    try {
      JCudaDriver.cuStreamEndCapture(nonBlocking, new CUgraph());
      return true;
    } catch (jcuda.CudaException invalidated) {
      return false;
    }
  }

  @Override
  public void setStackLimit(long bytes) {
    enter();
    JCudaDriver.cuCtxSetLimit(CUlimit.CU_LIMIT_STACK_SIZE, bytes);
  }

  @Override
  public void setCacheConfig(int config) {
    enter();
    JCudaDriver.cuCtxSetCacheConfig(config);
  }

  private static int readOn(CUstream stream, long address) {
    ByteBuffer word = ByteBuffer.allocateDirect(Integer.BYTES).order(ByteOrder.LITTLE_ENDIAN);
    JCudaDriver.cuMemcpyDtoHAsync(Pointer.to(word), pointerTo(address), Integer.BYTES, stream);
    JCudaDriver.cuStreamSynchronize(stream);
    return word.getInt(0);
  }

  private static CUdeviceptr pointerTo(long address) {
    return new CUdeviceptr().withByteOffset(address);
  }

  /** JCuda shows a pointer's value only to subclasses. */
  private static final class Address extends CUdeviceptr {
    long value() {
      return getNativePointer();
    }
  }
}
