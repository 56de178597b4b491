package com.ibm.cuda;

import java.io.IOException;
import java.io.InputStream;
import java.util.Objects;

/** Links pieces of device code into one image. */
public final class CudaLinker implements AutoCloseable {
  private final JitResults results;
  private final long id;
  private final LeakWatch watch;

  /**
   * Makes a linker with the driver's defaults.
   *
   * @param device the device to link for
   * @throws CudaException if the device reports an error
   */
  public CudaLinker(CudaDevice device) throws CudaException {
    this(device, null);
  }

  /**
   * Makes a linker.
   *
   * @param device the device to link for
   * @param options settings, which are copied, or null; they receive the results of each step
   * @throws CudaException if an option is refused
   */
  public CudaLinker(CudaDevice device, CudaJitOptions options) throws CudaException {
    CudaJitOptions chosen = CudaJitOptions.orDefault(options);
    this.id = Native.linkerCreate(device.id(), chosen.settings());
    this.results = new JitResults(chosen.results);
    this.watch = new LeakWatch(this, LeakWatch.Kind.LINKER, id, device);
  }

  /**
   * Adds an input.
   *
   * @param type its kind
   * @param data the input
   * @param name what logs call it, or null
   * @return this linker
   * @throws CudaException if the input is refused; the message has the log
   */
  public CudaLinker add(CudaJitInputType type, byte[] data, String name) throws CudaException {
    return add(type, data, name, null);
  }

  /**
   * Adds an input, with options of its own.
   *
   * @param type its kind
   * @param data the input
   * @param name what logs call it, or null
   * @param options settings that do not ask for logs or times, or null
   * @return this linker
   * @throws CudaException if the input is refused; the message has the log
   */
  public CudaLinker add(CudaJitInputType type, byte[] data, String name, CudaJitOptions options)
      throws CudaException {
    int kind = type.value;
    Objects.requireNonNull(data, "data");
    CudaJitOptions chosen = CudaJitOptions.orDefault(options);
    Native.linkerAdd(id, kind, data, name, chosen.settings(), results, chosen.results);
    return this;
  }

  /**
   * Adds an input.
   *
   * @param type its kind
   * @param input the input, which is read to its end and closed
   * @param name what logs call it, or null
   * @return this linker
   * @throws CudaException if the input is refused; the message has the log
   * @throws IOException if reading fails
   */
  public CudaLinker add(CudaJitInputType type, InputStream input, String name)
      throws CudaException, IOException {
    return add(type, input, name, null);
  }

  /**
   * Adds an input, with options of its own.
   *
   * @param type its kind
   * @param input the input, which is read to its end and closed
   * @param name what logs call it, or null
   * @param options settings that do not ask for logs or times, or null
   * @return this linker
   * @throws CudaException if the input is refused; the message has the log
   * @throws IOException if reading fails
   */
  public CudaLinker add(
      CudaJitInputType type, InputStream input, String name, CudaJitOptions options)
      throws CudaException, IOException {
    return add(type, CudaModule.readImage(input), name, options);
  }

  /**
   * Links the inputs. The linker must still be destroyed.
   *
   * @return a cubin for {@link CudaModule}
   * @throws CudaException if linking fails; the message has the log
   */
  public byte[] complete() throws CudaException {
    return Native.linkerComplete(id, results);
  }

  /**
   * Gives the latest error log.
   *
   * @return the text, or "" if there is none or none was asked for
   */
  public String getErrorLogBuffer() {
    return results.errorLog;
  }

  /**
   * Gives the latest information log.
   *
   * @return the text, or "" if there is none or none was asked for
   */
  public String getInfoLogBuffer() {
    return results.infoLog;
  }

  /**
   * Gives the time that the compiler last reported.
   *
   * @return milliseconds, or 0 if it was not asked for
   */
  public float getWallTime() {
    return results.wallTime;
  }

  /**
   * Releases the linker. Its logs and time can still be read.
   *
   * @throws CudaException if the device reports an error
   */
  public void destroy() throws CudaException {
    watch.close(this, Native::linkerDestroy);
  }

  /**
   * Extension: the same as {@link #destroy}.
   *
   * @throws CudaException if the device reports an error
   */
  @Override
  public void close() throws CudaException {
    destroy();
  }
}
