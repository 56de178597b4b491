package com.ibm.cuda.support;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.ibm.cuda.CudaDevice;
import com.ibm.cuda.CudaException;
import com.ibm.cuda.CudaKernel;
import com.ibm.cuda.CudaModule;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.util.HashMap;
import java.util.Map;
import java.util.Objects;

/** Loads the suite's kernels and other fixtures from the class path. */
public final class Kernels {
  private static final Map<String, CudaModule> SHARED = new HashMap<>();

  private Kernels() {}

  /** Returns a resource, named like {@code basics.ptx}. */
  public static byte[] bytes(String file) {
    try (InputStream in = Kernels.class.getResourceAsStream("/" + file)) {
      return Objects.requireNonNull(in, "no resource " + file).readAllBytes();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** Returns a resource as text. */
  public static String text(String file) {
    return new String(bytes(file), UTF_8);
  }

  /** Loads {@code name.ptx} as a new module, which the caller unloads. */
  public static CudaModule load(CudaDevice device, String name) throws CudaException {
    return new CudaModule(device, bytes(name + ".ptx"));
  }

  /**
   * Returns a kernel of {@code name.ptx} on device 0, from a module that all tests share and none
   * may unload. The driver may synchronize here, so call this before holding a stream.
   */
  public static synchronized CudaKernel shared(String name, String kernel) throws CudaException {
    CudaModule module = SHARED.get(name);
    if (module == null) {
      module = load(Backend.device(), name);
      SHARED.put(name, module);
    }
    return new CudaKernel(module, kernel);
  }
}
