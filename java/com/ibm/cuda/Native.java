package com.ibm.cuda;

import java.nio.Buffer;
import java.nio.ByteBuffer;
import java.util.function.Consumer;

/**
 * Every call into Rust, and the calls that Rust makes back. Objects cross as ids, and sizes and
 * offsets in bytes. Nothing here may be called before {@link NativeLibrary} has loaded.
 */
final class Native {
  /** The id that means a device's default stream, or the stream that a buffer belongs to. */
  static final long DEFAULT_STREAM = 0;

  private Native() {}

  static native void useDriver(String path);

  static native int deviceCount();

  static native int driverVersion() throws CudaException;

  static native String describe();

  static native void turnQueueOff();

  static native int registerFieldNames(String[] names);

  static native int adviseWait(int awaited, long id, long stream, Consumer<Throwable> wake);

  static native boolean pinnedWantsCollection(long length);

  static native long pinnedAllocate(long length) throws CudaException;

  static native ByteBuffer pinnedBuffer(long address, int length);

  static native void pinnedPin(long address, long length) throws CudaException;

  static native void pinnedRelease(ByteBuffer buffer, int length);

  static native void pinnedFree(long address);

  static native void pinnedUnpin(long address) throws CudaException;

  static native String errorText(int code);

  static native boolean errorIsFatal(int code);

  static native int deviceAttribute(int device, int attribute) throws CudaException;

  static native String deviceName(int device) throws CudaException;

  static native long deviceMemory(int device, boolean free) throws CudaException;

  static native int devicePriority(int device, boolean greatest) throws CudaException;

  static native long deviceLimit(int device, int limit) throws CudaException;

  static native void deviceSetLimit(int device, int limit, long value) throws CudaException;

  static native int deviceCacheConfig(int device) throws CudaException;

  static native void deviceSetCacheConfig(int device, int config) throws CudaException;

  static native int deviceSharedMemConfig(int device) throws CudaException;

  static native void deviceSetSharedMemConfig(int device, int config) throws CudaException;

  static native boolean deviceCanAccess(int device, int peer) throws CudaException;

  static native void deviceSetPeerAccess(int device, int peer, boolean enabled)
      throws CudaException;

  static native void deviceSynchronize(int device) throws CudaException;

  static native long bufferAllocate(int device, long length) throws CudaException;

  static native long streamAllocate(long stream, long length) throws CudaException;

  static native long bufferWrap(int device, long address, long length) throws CudaException;

  static native long bufferLength(long id, long view);

  static native long bufferAddress(long id, long view) throws CudaException;

  static native void bufferClose(long id) throws CudaException;

  static native void bufferCloseView(long id, long view, boolean hasStream) throws CudaException;

  static native void bufferForgetView(long id, long view);

  static native void bufferFill(
      long id, long view, long offset, long length, int value, int width, long stream)
      throws CudaException;

  static native void bufferCopy(
      long id,
      long view,
      long offset,
      long length,
      long source,
      long sourceView,
      long from,
      long stream)
      throws CudaException;

  static native void bufferCopyArray(
      long id,
      long view,
      long offset,
      long length,
      boolean up,
      Object array,
      int first,
      long stream)
      throws CudaException;

  static native void bufferCopyHeap(
      long id, long view, long offset, long length, boolean up, Buffer buffer, long stream)
      throws CudaException;

  static native void checkMapping(Buffer buffer, long from, long length);

  static native void bufferCopyDirect(
      long id,
      long view,
      long offset,
      long length,
      boolean up,
      Buffer buffer,
      long from,
      int swap,
      long stream)
      throws CudaException;

  static native void bufferCopyPinned(
      long id,
      long view,
      long offset,
      long length,
      boolean up,
      Buffer buffer,
      long from,
      long stream)
      throws CudaException;

  static native long streamCreate(int device, int flags, int priority) throws CudaException;

  static native long streamWrap(int device, long handle) throws CudaException;

  static native long streamHandle(long id) throws CudaException;

  static native int streamFlags(long id) throws CudaException;

  static native int streamPriority(long id) throws CudaException;

  static native int streamQuery(long id);

  static native void streamSynchronize(long id) throws CudaException;

  static native void streamAddCallback(int device, long id, Consumer<Throwable> callback)
      throws CudaException;

  static native void streamClose(long id) throws CudaException;

  static native long batchOpen(int device, long stream) throws CudaException;

  static native void batchClose(long id) throws CudaException;

  static native long eventCreate(int device, int flags) throws CudaException;

  static native void eventRecord(long id, int device, long stream) throws CudaException;

  static native int eventQuery(long id);

  static native void eventSynchronize(long id) throws CudaException;

  static native float eventElapsed(long id, long start) throws CudaException;

  static native void eventPrecede(long id, long stream) throws CudaException;

  static native void eventAddCallback(long id, Consumer<Throwable> callback) throws CudaException;

  static native void eventClose(long id) throws CudaException;

  static native long graphRecord(long stream, CudaGraph.Recording body) throws CudaException;

  static native void graphLaunch(long id, long stream) throws CudaException;

  static native void graphClose(long id) throws CudaException;

  static native long moduleLoad(int device, byte[] image, int[] settings, JitResults results)
      throws CudaException;

  static native long compileSource(
      int device,
      String[] architectures,
      Object result,
      String name,
      byte[] source,
      String[] headers,
      String[] folders,
      String[] defines,
      String[] instantiations,
      String[] flags,
      String nvrtc,
      String cache,
      int seconds,
      int mebibytes,
      SourceFolders javaFolders)
      throws CudaException;

  static native String moduleCompileLog(long id);

  static native void moduleCheckSize(long bytes, boolean isSource) throws CudaException;

  static native void moduleRequireLoaded(long id) throws CudaException;

  static native long moduleFunction(long id, String name) throws CudaException;

  static native long moduleGlobal(long id, String name) throws CudaException;

  static native void moduleRequireTexture(long id, String name) throws CudaException;

  static native void moduleRequireSurface(long id, String name) throws CudaException;

  static native void moduleUnload(long id) throws CudaException;

  static native long linkerCreate(int device, int[] settings) throws CudaException;

  static native void linkerAdd(
      long id, int kind, byte[] data, String name, int[] settings, JitResults own, JitResults input)
      throws CudaException;

  static native byte[] linkerComplete(long id, JitResults results) throws CudaException;

  static native void linkerDestroy(long id) throws CudaException;

  static native void launch(
      long function,
      long stream,
      long[] words,
      int count,
      int entries,
      int gridDimX,
      int gridDimY,
      int gridDimZ,
      int blockDimX,
      int blockDimY,
      int blockDimZ,
      int sharedMemBytes,
      boolean clustered,
      int clusterDimX,
      int clusterDimY,
      int clusterDimZ,
      boolean cooperative)
      throws CudaException;

  static native void functionCheckTypes(long id, long[] words, int count, int entries);

  static native String functionSignature(long id);

  static native int functionAttribute(long id, int attribute) throws CudaException;

  static native void functionSetCacheConfig(long id, int config) throws CudaException;

  static native void functionSetSharedMemConfig(long id, int config) throws CudaException;

  static native long functionGridFor(long id, long elements, int shared) throws CudaException;

  static native int functionResidentBlocks(long id, int threads, int shared) throws CudaException;

  static native boolean bufferAbandon(long id);

  static native boolean moduleAbandon(long id);

  static native boolean streamAbandon(long id);

  static native boolean eventAbandon(long id);

  static native boolean graphAbandon(long id);

  static native boolean linkerAbandon(long id);

  static native boolean batchAbandon(long id);

  /** Called by Rust, to make the exception for a failure. */
  static Throwable exception(int code, String message, boolean fatal) {
    return new CudaException(code, message, fatal);
  }

  /** Called by Rust on a driver thread, with the failure of the stream's work or null. */
  static void runCallback(Consumer<Throwable> callback, Throwable failure) {
    try {
      callback.accept(failure);
    } catch (Throwable thrown) {
      Thread thread = Thread.currentThread();
      thread.getUncaughtExceptionHandler().uncaughtException(thread, thrown);
    }
  }

  /** Called by Rust on any thread, to move one piece of a buffer that hides its array. */
  static void exchange(Buffer buffer, long offset, ByteBuffer piece, boolean up) {
    Element.of(buffer).exchange(buffer, offset, piece, up);
  }
}
