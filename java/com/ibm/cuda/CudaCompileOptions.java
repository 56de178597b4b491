package com.ibm.cuda;

import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;

/**
 * Extension: options for {@link CudaModule#compile(CudaDevice, String, CudaCompileOptions)}. They
 * may be reused, and shared between threads once they no longer change.
 *
 * <p>A source, with its headers and options, may have 64 MiB, and may nest brackets 10,000 deep.
 * NVRTC runs in a process of its own, with 512 MiB of stack, 4 GiB of memory and ten minutes; the
 * system properties {@code ferrocuda.compileMiB} and {@code ferrocuda.compileSeconds} change the
 * last two. Past a limit, compiling throws a {@link CudaException} that names it.
 */
public final class CudaCompileOptions {
  private final Map<String, String> headers = new LinkedHashMap<>();
  private final Map<String, String> defines = new LinkedHashMap<>();
  private final List<Path> includeDirectories = new ArrayList<>();
  private final List<String> instantiations = new ArrayList<>();
  private final List<String> flags = new ArrayList<>();
  private String sourceName;

  /** Makes options with nothing set. */
  public CudaCompileOptions() {}

  /**
   * Defines a macro as 1.
   *
   * @param name the macro
   * @return these options
   */
  public CudaCompileOptions define(String name) {
    return define(name, 1);
  }

  /**
   * Defines a macro, replacing any earlier definition.
   *
   * @param name the macro
   * @param value its text, as {@code toString} gives it
   * @return these options
   */
  public CudaCompileOptions define(String name, Object value) {
    defines.put(name, name.concat("=").concat(value.toString()));
    return this;
  }

  /**
   * Adds a folder to search for headers, before the toolkit's.
   *
   * @param directory the folder, in any file system
   * @return these options
   */
  public CudaCompileOptions addIncludeDirectory(Path directory) {
    includeDirectories.add(directory.toAbsolutePath());
    return this;
  }

  /**
   * Supplies a header from memory.
   *
   * @param name what {@code #include} calls it
   * @param text its contents
   * @return these options
   */
  public CudaCompileOptions addHeader(String name, String text) {
    headers.put(Objects.requireNonNull(name, "name"), Objects.requireNonNull(text, "text"));
    return this;
  }

  /**
   * Instantiates a kernel template. The kernel can then be found by the same text.
   *
   * @param name such as {@code "scale<float>"}
   * @return these options
   */
  public CudaCompileOptions instantiate(String name) {
    instantiations.add(Objects.requireNonNull(name, "name"));
    return this;
  }

  /**
   * Passes an option to NVRTC as it is. One that brings in files, such as {@code -I}, bypasses the
   * cache.
   *
   * @param flag such as {@code "--use_fast_math"}
   * @return these options
   */
  public CudaCompileOptions addFlag(String flag) {
    flags.add(Objects.requireNonNull(flag, "flag"));
    return this;
  }

  /**
   * Names the source in error messages. Quoted includes are first sought in this name's folder,
   * unless the source is in a jar or another file system.
   *
   * @param name a file name or path
   * @return these options
   */
  public CudaCompileOptions setSourceName(String name) {
    sourceName = Objects.requireNonNull(name, "name");
    return this;
  }

  static CudaCompileOptions orDefault(CudaCompileOptions options) {
    return options == null ? new CudaCompileOptions() : options;
  }

  /** Returns the id of a module on the device. */
  long compile(Source source, CudaDevice device) throws CudaException {
    return compile(source, device.id(), new String[0], null);
  }

  /** With architectures, the device is ignored and {@code result} is filled. */
  long compile(Source source, int device, String[] architectures, CudaCompiler.Result result)
      throws CudaException {
    SourceFolders folders = source.folders;
    List<String> namesAndTexts = new ArrayList<>();
    for (Map.Entry<String, String> header : headers.entrySet()) {
      namesAndTexts.add(header.getKey());
      namesAndTexts.add(header.getValue());
    }
    List<String> folderNames = new ArrayList<>();
    for (Path directory : includeDirectories) {
      folderNames.add(folders.add(directory));
    }
    String[] none = {};
    return Native.compileSource(
        device,
        architectures,
        result,
        sourceName == null ? source.name : sourceName,
        source.text,
        namesAndTexts.toArray(none),
        folderNames.toArray(none),
        defines.values().toArray(none),
        instantiations.toArray(none),
        flags.toArray(none),
        Settings.nvrtc(),
        Settings.cacheFolder(),
        Settings.positive("ferrocuda.compileSeconds", 600),
        Settings.positive("ferrocuda.compileMiB", 4096),
        folders.isEmpty() ? null : folders);
  }
}
