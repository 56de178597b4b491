package com.ibm.cuda;

import java.io.IOException;
import java.io.InputStream;
import java.net.URL;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.ConcurrentHashMap;

/** Device code that is loaded on one device. */
public final class CudaModule implements AutoCloseable {
  /** A thread-safe map from a device and a key to a module. It never loads or unloads one. */
  public static final class Cache {
    private final Map<List<Object>, CudaModule> modules =
        Collections.synchronizedMap(new HashMap<>());

    /** Makes an empty cache. */
    public Cache() {}

    /**
     * Looks for a module.
     *
     * @param device the module's device, or null
     * @param key anything, compared by {@code equals}, or null
     * @return the module, or null
     */
    public CudaModule get(CudaDevice device, Object key) {
      return modules.get(Arrays.asList(device, key));
    }

    /**
     * Stores a module.
     *
     * @param device the module's device, or null
     * @param key anything, compared by {@code equals}, or null
     * @param module the module, or null
     * @return the module that it replaces, or null
     */
    public CudaModule put(CudaDevice device, Object key, CudaModule module) {
      return modules.put(Arrays.asList(device, key), module);
    }
  }

  final CudaDevice device;
  private final long id;
  private final LeakWatch watch;
  private final Map<String, CudaFunction> functions = new ConcurrentHashMap<>();
  private final Map<String, CudaGlobal> globals = new ConcurrentHashMap<>();
  private final Map<String, CudaSurface> surfaces = new ConcurrentHashMap<>();
  private final Map<String, CudaTexture> textures = new ConcurrentHashMap<>();

  /**
   * Loads an image.
   *
   * @param device where to load it
   * @param image PTX, a cubin or a fat binary
   * @throws CudaException if the image is refused; the message has the compiler's log
   */
  public CudaModule(CudaDevice device, byte[] image) throws CudaException {
    this(device, image, null);
  }

  /**
   * Loads an image with options.
   *
   * @param device where to load it
   * @param image PTX, a cubin or a fat binary
   * @param options settings, which receive the results, or null
   * @throws CudaException if the image is refused; the message has the compiler's log
   */
  public CudaModule(CudaDevice device, byte[] image, CudaJitOptions options) throws CudaException {
    this(device, load(device, image, CudaJitOptions.orDefault(options)));
  }

  /**
   * Loads an image.
   *
   * @param device where to load it
   * @param input PTX, a cubin or a fat binary, which is read to its end and closed
   * @throws CudaException if the image is refused; the message has the compiler's log
   * @throws IOException if reading fails
   */
  public CudaModule(CudaDevice device, InputStream input) throws CudaException, IOException {
    this(device, input, null);
  }

  /**
   * Loads an image with options.
   *
   * @param device where to load it
   * @param input PTX, a cubin or a fat binary, which is read to its end and closed
   * @param options settings, which receive the results, or null
   * @throws CudaException if the image is refused; the message has the compiler's log
   * @throws IOException if reading fails
   */
  public CudaModule(CudaDevice device, InputStream input, CudaJitOptions options)
      throws CudaException, IOException {
    this(device, readImage(input), options);
  }

  private CudaModule(CudaDevice device, long id) {
    this.device = device;
    this.id = id;
    this.watch = new LeakWatch(this, LeakWatch.Kind.MODULE, id, device);
  }

  private static long load(CudaDevice device, byte[] image, CudaJitOptions options)
      throws CudaException {
    CudaPermission.check("loadModule");
    Objects.requireNonNull(image, "image");
    return Native.moduleLoad(device.id(), image, options.settings(), options.results);
  }

  static byte[] readImage(InputStream input) throws CudaException, IOException {
    try (input) {
      NativeLibrary.checkSize(input.available(), false);
      return input.readAllBytes();
    }
  }

  /**
   * Extension: compiles CUDA C++ with NVRTC, or finds the result in the disk cache, and loads it.
   *
   * @param device the device to compile for
   * @param source the text
   * @return the module, to be closed
   * @throws CudaException if NVRTC is missing or finds an error; the message has the log
   */
  public static CudaModule compile(CudaDevice device, String source) throws CudaException {
    return compile(device, source, null);
  }

  /**
   * Extension: compiles CUDA C++ with NVRTC, or finds the result in the disk cache, and loads it.
   *
   * @param device the device to compile for
   * @param source the text
   * @param options macros, headers and so on, or null
   * @return the module, to be closed
   * @throws CudaException if NVRTC is missing or finds an error; the message has the log
   */
  public static CudaModule compile(CudaDevice device, String source, CudaCompileOptions options)
      throws CudaException {
    return compile(device, Source.of(source), options);
  }

  /**
   * Extension: compiles CUDA C++ with NVRTC, or finds the result in the disk cache, and loads it.
   *
   * @param device the device to compile for
   * @param file the source file; quoted includes are first sought beside it
   * @return the module, to be closed
   * @throws CudaException if NVRTC is missing or finds an error; the message has the log
   * @throws IOException if reading fails
   */
  public static CudaModule compile(CudaDevice device, Path file) throws CudaException, IOException {
    return compile(device, file, null);
  }

  /**
   * Extension: compiles CUDA C++ with NVRTC, or finds the result in the disk cache, and loads it.
   *
   * @param device the device to compile for
   * @param file the source file; quoted includes are first sought beside it
   * @param options macros, headers and so on, or null
   * @return the module, to be closed
   * @throws CudaException if NVRTC is missing or finds an error; the message has the log
   * @throws IOException if reading fails
   */
  public static CudaModule compile(CudaDevice device, Path file, CudaCompileOptions options)
      throws CudaException, IOException {
    return Source.of(file).compile(read -> compile(device, read, options));
  }

  /**
   * Extension: compiles CUDA C++ with NVRTC, or finds the result in the disk cache, and loads it.
   *
   * @param device the device to compile for
   * @param source the source, such as a resource in a jar; quoted includes are first sought beside
   *     it
   * @return the module, to be closed
   * @throws CudaException if NVRTC is missing or finds an error; the message has the log
   * @throws IOException if reading fails
   */
  public static CudaModule compile(CudaDevice device, URL source)
      throws CudaException, IOException {
    return compile(device, source, null);
  }

  /**
   * Extension: compiles CUDA C++ with NVRTC, or finds the result in the disk cache, and loads it.
   *
   * @param device the device to compile for
   * @param source the source, such as a resource in a jar; quoted includes are first sought beside
   *     it
   * @param options macros, headers and so on, or null
   * @return the module, to be closed
   * @throws CudaException if NVRTC is missing or finds an error; the message has the log
   * @throws IOException if reading fails
   */
  public static CudaModule compile(CudaDevice device, URL source, CudaCompileOptions options)
      throws CudaException, IOException {
    return Source.of(source).compile(read -> compile(device, read, options));
  }

  private static CudaModule compile(CudaDevice device, Source source, CudaCompileOptions options)
      throws CudaException {
    CudaPermission.check("loadModule");
    return new CudaModule(device, CudaCompileOptions.orDefault(options).compile(source, device));
  }

  /**
   * Extension: returns NVRTC's warnings, also for a module that came from the disk cache.
   *
   * @return the log; empty if there is none, or if the module was loaded from an image
   */
  public String getCompileLog() {
    return Native.moduleCompileLog(id);
  }

  /**
   * Finds a kernel.
   *
   * @param name its link name or, as an extension, its C++ name, such as {@code sim::step}, {@code
   *     scale<float>} or {@code add(float*, int)}
   * @return the same object each time for a name
   * @throws CudaException with code -500 and the candidates, if the name fits no kernel or several
   */
  public CudaFunction getFunction(String name) throws CudaException {
    return lookUp(functions, name, () -> new CudaFunction(this, Native.moduleFunction(id, name)));
  }

  /**
   * Finds a {@code __device__} or {@code __constant__} variable.
   *
   * @param name its link name or, as an extension, a name such as {@code sim::table}
   * @return the same object each time for a name
   * @throws CudaException with code -500 if there is none
   */
  public CudaGlobal getGlobal(String name) throws CudaException {
    return lookUp(globals, name, () -> new CudaGlobal(this, Native.moduleGlobal(id, name)));
  }

  /**
   * Finds a surface reference.
   *
   * @param name its link name
   * @return the same object each time for a name
   * @throws CudaException with code -500 if there is none
   */
  public CudaSurface getSurface(String name) throws CudaException {
    return lookUp(
        surfaces,
        name,
        () -> {
          Native.moduleRequireSurface(id, name);
          return new CudaSurface();
        });
  }

  /**
   * Finds a texture reference.
   *
   * @param name its link name
   * @return the same object each time for a name
   * @throws CudaException with code -500 if there is none
   */
  public CudaTexture getTexture(String name) throws CudaException {
    return lookUp(
        textures,
        name,
        () -> {
          Native.moduleRequireTexture(id, name);
          return new CudaTexture();
        });
  }

  private interface Finder<T> {
    T find() throws CudaException;
  }

  /** Not {@code computeIfAbsent}, which would hold a lock across the driver call. */
  private <T> T lookUp(Map<String, T> known, String name, Finder<T> finder) throws CudaException {
    Objects.requireNonNull(name, "name");
    Native.moduleRequireLoaded(id);
    if (!known.containsKey(name)) {
      known.putIfAbsent(name, finder.find());
    }
    return known.get(name);
  }

  /**
   * Waits for the device's work, and releases the module with its kernels and variables.
   *
   * @throws CudaException if that work failed; the module is unloaded all the same
   */
  public void unload() throws CudaException {
    device.awaitIdle(() -> watch.close(this, Native::moduleUnload));
  }

  /**
   * Extension: the same as {@link #unload}.
   *
   * @throws CudaException if the device reports an error
   */
  @Override
  public void close() throws CudaException {
    unload();
  }
}
