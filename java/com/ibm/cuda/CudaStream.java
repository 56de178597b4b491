package com.ibm.cuda;

import java.util.Objects;
import java.util.concurrent.CompletableFuture;

/** A queue of work that a device runs in order. */
public final class CudaStream implements AutoCloseable {
  /** The stream and the default stream wait for each other. */
  public static final int FLAG_DEFAULT = 0;

  /** The stream is independent of the default stream. */
  public static final int FLAG_NON_BLOCKING = 1;

  final CudaDevice device;
  final long id;
  private final LeakWatch watch;

  /**
   * Makes a stream with {@link #FLAG_DEFAULT} and priority 0.
   *
   * @param device where its work runs
   * @throws CudaException if the device reports an error
   */
  public CudaStream(CudaDevice device) throws CudaException {
    this(device, FLAG_DEFAULT, 0);
  }

  /**
   * Makes a stream.
   *
   * @param device where its work runs
   * @param flags {@link #FLAG_DEFAULT} or {@link #FLAG_NON_BLOCKING}
   * @param priority smaller is more urgent; clamped to the device's range
   * @throws CudaException if the flags are neither
   */
  public CudaStream(CudaDevice device, int flags, int priority) throws CudaException {
    this(device, Native.streamCreate(device.id(), flags, priority));
  }

  private CudaStream(CudaDevice device, long id) {
    this.device = device;
    this.id = id;
    this.watch = new LeakWatch(this, LeakWatch.Kind.STREAM, id, device);
  }

  static long idOf(CudaStream stream) {
    return stream == null ? Native.DEFAULT_STREAM : stream.id;
  }

  /**
   * Extension: uses a stream that another library owns. Close the result before that library
   * destroys the stream; closing destroys nothing. A wrong handle can crash the JVM. The device
   * queues no work until the result is closed.
   *
   * @param device the device whose primary context holds the stream
   * @param handle a {@code CUstream}, or 0 for the default stream; not 2, the per-thread stream
   * @return a stream over that handle
   * @throws CudaException if the device reports an error
   */
  public static CudaStream wrap(CudaDevice device, long handle) throws CudaException {
    return new CudaStream(device, Native.streamWrap(device.id(), handle));
  }

  /**
   * Extension: gives the handle, for another library to use while this stream is open. The device
   * queues no work until this stream is closed.
   *
   * @return the {@code CUstream}
   * @throws CudaException if the device reports an error
   */
  public long getHandle() throws CudaException {
    return Native.streamHandle(id);
  }

  /**
   * Reads the flags.
   *
   * @return {@link #FLAG_DEFAULT} or {@link #FLAG_NON_BLOCKING}
   * @throws CudaException if the device reports an error
   */
  public int getFlags() throws CudaException {
    return Native.streamFlags(id);
  }

  /**
   * Reads the priority.
   *
   * @return the one in force
   * @throws CudaException if the device reports an error
   */
  public int getPriority() throws CudaException {
    return Native.streamPriority(id);
  }

  /**
   * Asks, without waiting, whether the work so far has finished.
   *
   * @return {@link CudaError#Success}, {@link CudaError#NotReady} or the code of a failure
   */
  public int query() {
    return Native.streamQuery(id);
  }

  /**
   * Waits for the work so far.
   *
   * @throws CudaException if it failed
   */
  public void synchronize() throws CudaException {
    VirtualThreads.await(VirtualThreads.STREAM, id, id, () -> Native.streamSynchronize(id));
  }

  /**
   * Holds back later work until an event has happened. The caller does not wait.
   *
   * @param event an event of any device, as last recorded
   * @throws CudaException if the device reports an error
   */
  public void waitFor(CudaEvent event) throws CudaException {
    Native.eventPrecede(event.id, id);
  }

  /**
   * Queues code to run once on a driver thread after the work so far, even if that fails. Later
   * work waits for it, so it cannot use a device; {@link #whenDone} has no such limit. What it
   * throws goes to the thread's uncaught-exception handler.
   *
   * @param callback what to run
   * @throws CudaException if the device reports an error
   */
  public void addCallback(Runnable callback) throws CudaException {
    addCallback(device, id, callback);
  }

  static void addCallback(CudaDevice device, long stream, Runnable callback) throws CudaException {
    Objects.requireNonNull(callback, "callback");
    Native.streamAddCallback(device.id(), stream, failure -> callback.run());
  }

  /**
   * Extension: waits for the work so far without holding a thread. Dependants may use a device.
   *
   * @return a future that fails with a {@link CudaException} if the work does
   */
  public CompletableFuture<Void> whenDone() {
    return Completions.of(callback -> Native.streamAddCallback(device.id(), id, callback));
  }

  /**
   * Extension: allocates memory that belongs to this stream, with arbitrary contents.
   *
   * <p>Its copies and fills go in this stream's order and wait only for what the stream does. Its
   * close returns at once, unless its address has been shared, and the memory is reused only after
   * its work. When another stream uses it, or a launch names no stream, it moves to that stream
   * behind its earlier work. All of this works inside {@link #record}.
   *
   * @param byteCount the size, which may be 0
   * @return the buffer, to be closed
   * @throws CudaException if there is not enough memory
   */
  public CudaBuffer allocate(long byteCount) throws CudaException {
    long buffer = Native.streamAllocate(id, byteCount);
    return new CudaBuffer(device, LeakWatch.Kind.BUFFER, buffer, byteCount);
  }

  /**
   * Extension: allocates an array that {@linkplain #allocate(long) belongs to this stream}, with
   * arbitrary contents.
   *
   * @param <T> the array type
   * @param type such as {@code float[].class}
   * @param count how many elements, which may be 0
   * @return the array, to be closed
   * @throws CudaException if there is not enough memory
   * @throws IllegalArgumentException if a {@link CudaArray} cannot have that type, the count is
   *     negative, or the size in bytes overflows a {@code long}
   */
  public <T> CudaArray<T> allocate(Class<T> type, long count) throws CudaException {
    return CudaArray.allocate(this, type, count);
  }

  /**
   * Extension: copies values into new memory that {@linkplain #allocate(long) belongs to this
   * stream}.
   *
   * @param values the elements, which may be changed as soon as this returns
   * @return the array, to be closed
   * @throws CudaException if there is not enough memory, or the device reports an error
   */
  public CudaArray<byte[]> upload(byte[] values) throws CudaException {
    return CudaArray.upload(this, byte[].class, values);
  }

  /**
   * Extension: copies values into new memory that {@linkplain #allocate(long) belongs to this
   * stream}.
   *
   * @param values the elements, which may be changed as soon as this returns
   * @return the array, to be closed
   * @throws CudaException if there is not enough memory, or the device reports an error
   */
  public CudaArray<char[]> upload(char[] values) throws CudaException {
    return CudaArray.upload(this, char[].class, values);
  }

  /**
   * Extension: copies values into new memory that {@linkplain #allocate(long) belongs to this
   * stream}.
   *
   * @param values the elements, which may be changed as soon as this returns
   * @return the array, to be closed
   * @throws CudaException if there is not enough memory, or the device reports an error
   */
  public CudaArray<short[]> upload(short[] values) throws CudaException {
    return CudaArray.upload(this, short[].class, values);
  }

  /**
   * Extension: copies values into new memory that {@linkplain #allocate(long) belongs to this
   * stream}.
   *
   * @param values the elements, which may be changed as soon as this returns
   * @return the array, to be closed
   * @throws CudaException if there is not enough memory, or the device reports an error
   */
  public CudaArray<int[]> upload(int[] values) throws CudaException {
    return CudaArray.upload(this, int[].class, values);
  }

  /**
   * Extension: copies values into new memory that {@linkplain #allocate(long) belongs to this
   * stream}.
   *
   * @param values the elements, which may be changed as soon as this returns
   * @return the array, to be closed
   * @throws CudaException if there is not enough memory, or the device reports an error
   */
  public CudaArray<long[]> upload(long[] values) throws CudaException {
    return CudaArray.upload(this, long[].class, values);
  }

  /**
   * Extension: copies values into new memory that {@linkplain #allocate(long) belongs to this
   * stream}.
   *
   * @param values the elements, which may be changed as soon as this returns
   * @return the array, to be closed
   * @throws CudaException if there is not enough memory, or the device reports an error
   */
  public CudaArray<float[]> upload(float[] values) throws CudaException {
    return CudaArray.upload(this, float[].class, values);
  }

  /**
   * Extension: copies values into new memory that {@linkplain #allocate(long) belongs to this
   * stream}.
   *
   * @param values the elements, which may be changed as soon as this returns
   * @return the array, to be closed
   * @throws CudaException if there is not enough memory, or the device reports an error
   */
  public CudaArray<double[]> upload(double[] values) throws CudaException {
    return CudaArray.upload(this, double[].class, values);
  }

  /**
   * Extension: copies rows, end to end, into new memory that {@linkplain #allocate(long) belongs to
   * this stream}. They are gathered on the Java heap and go in transfers of up to 64 MiB.
   *
   * @param <T> the type of a row
   * @param rows such as a {@code float[][]}; they may differ in length, and may be changed as soon
   *     as this returns
   * @return the array, to be closed
   * @throws CudaException if there is not enough memory, or the device reports an error
   * @throws IllegalArgumentException if a {@link CudaArray} cannot have the type of a row
   * @throws NullPointerException if a row is null
   */
  public <T> CudaArray<T> upload(T[] rows) throws CudaException {
    return CudaArray.uploadRows(this, rows);
  }

  /**
   * Extension: says that a long run of work is coming on this stream.
   *
   * @return the batch, to be closed
   * @throws CudaException if the device reports an error
   */
  public CudaBatch batch() throws CudaException {
    return new CudaBatch(device, id);
  }

  /**
   * Extension: records work instead of running it.
   *
   * <p>The calling thread's launches, fills, device-to-device copies and asynchronous copies on
   * this stream's device are recorded in order, whatever stream they name. Allocating, loading and
   * reading properties happen at once. A stream's own memory can also be uploaded to, which each
   * replay repeats, and closed, which leaves it to the graph. Any other operation gives {@link
   * IllegalStateException}. Other threads are not affected.
   *
   * @param body submits the work
   * @return the graph, to be closed
   * @throws CudaException if the body throws one, or the driver refuses the graph
   */
  public CudaGraph record(CudaGraph.Recording body) throws CudaException {
    return new CudaGraph(this, Objects.requireNonNull(body, "body"));
  }

  /**
   * Closes the stream without waiting. Its queued work still runs.
   *
   * @throws CudaException if the device reports an error
   */
  @Override
  public void close() throws CudaException {
    watch.close(this, Native::streamClose);
  }
}
