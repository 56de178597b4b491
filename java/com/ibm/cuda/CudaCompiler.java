package com.ibm.cuda;

import java.io.IOException;
import java.net.URL;
import java.nio.file.Path;
import java.util.List;

/**
 * Extension: compiles CUDA C++ for named architectures, with NVRTC but no driver and no GPU.
 *
 * <p>The image is a fat binary, followed by its kernels' C++ types. {@link CudaModule} loads it
 * without NVRTC, in this release and in later ones.
 */
public final class CudaCompiler {
  /** What a compilation has made. */
  public static final class Result {
    private byte[] image;
    private String log;

    private Result() {}

    /** Called by Rust. */
    void set(byte[] made, String warnings) {
      image = made;
      log = warnings;
    }

    /**
     * Returns the image.
     *
     * @return a new copy
     */
    public byte[] getImage() {
      return image.clone();
    }

    /**
     * Returns NVRTC's warnings.
     *
     * @return the log, which is empty if there is none
     */
    public String getLog() {
      return log;
    }
  }

  private final String[] architectures;

  /**
   * Makes a compiler.
   *
   * @param architectures one or more: a name such as {@code sm_90} adds machine code for those
   *     devices, and one such as {@code compute_75} adds PTX for those and all later ones
   */
  public CudaCompiler(String... architectures) {
    if (architectures.length == 0) {
      throw new IllegalArgumentException("name at least one architecture, such as sm_90");
    }
    this.architectures = List.of(architectures).stream().distinct().toArray(String[]::new);
  }

  /**
   * Compiles a text, or finds the result in the disk cache.
   *
   * @param source the text
   * @param options macros, headers and so on, or null
   * @return the image and the log
   * @throws CudaException if NVRTC is missing or finds an error; the message has the log
   */
  public Result compile(String source, CudaCompileOptions options) throws CudaException {
    return compile(Source.of(source), options);
  }

  /**
   * Compiles a file, or finds the result in the disk cache.
   *
   * @param file the source; quoted includes are first sought beside it
   * @param options macros, headers and so on, or null
   * @return the image and the log
   * @throws CudaException if NVRTC is missing or finds an error; the message has the log
   * @throws IOException if reading fails
   */
  public Result compile(Path file, CudaCompileOptions options) throws CudaException, IOException {
    return Source.of(file).compile(read -> compile(read, options));
  }

  /**
   * Compiles a resource, or finds the result in the disk cache.
   *
   * @param source the source; quoted includes are first sought beside it
   * @param options macros, headers and so on, or null
   * @return the image and the log
   * @throws CudaException if NVRTC is missing or finds an error; the message has the log
   * @throws IOException if reading fails
   */
  public Result compile(URL source, CudaCompileOptions options) throws CudaException, IOException {
    return Source.of(source).compile(read -> compile(read, options));
  }

  private Result compile(Source source, CudaCompileOptions options) throws CudaException {
    NativeLibrary.require();
    Result result = new Result();
    CudaCompileOptions.orDefault(options).compile(source, 0, architectures, result);
    return result;
  }
}
