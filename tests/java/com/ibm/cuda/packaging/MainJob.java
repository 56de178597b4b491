package com.ibm.cuda.packaging;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.ibm.cuda.CudaBuffer;
import com.ibm.cuda.CudaDevice;
import com.ibm.cuda.CudaException;
import com.ibm.cuda.CudaGrid;
import com.ibm.cuda.CudaKernel;
import com.ibm.cuda.CudaModule;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;

/**
 * Launches a kernel, checks its result, and says where the native library was loaded from. It needs
 * only the library and {@code java.base}, so it runs in any class loader and any runtime.
 */
public final class MainJob implements Callable<String> {
  /** What the output starts with; the path of the native library follows. */
  static final String SUCCESS = "The kernel ran through ";

  private static final String PTX =
      String.join(
          "\n",
          ".version 7.0",
          ".target sm_75",
          ".address_size 64",
          ".visible .entry store(.param .u64 target, .param .u32 value) {",
          "  .reg .b64 %rd<2>;",
          "  .reg .b32 %r<1>;",
          "  ld.param.u64 %rd0, [target];",
          "  ld.param.u32 %r0, [value];",
          "  cvta.to.global.u64 %rd1, %rd0;",
          "  st.global.u32 [%rd1], %r0;",
          "  ret;",
          "}",
          "");

  public static void main(String[] args) throws Exception {
    System.out.println(new MainJob().call());
  }

  @Override
  public String call() throws Exception {
    CudaDevice device = new CudaDevice(0);
    int[] stored = new int[1];
    try (CudaModule module = new CudaModule(device, PTX.getBytes(UTF_8));
        CudaBuffer buffer = new CudaBuffer(device, Integer.BYTES)) {
      new CudaKernel(module, "store").launch(new CudaGrid(1, 1), buffer, 42);
      buffer.copyTo(stored);
    }
    if (stored[0] != 42) {
      throw new IllegalStateException("The kernel stored " + stored[0]);
    }

    // Callbacks and exceptions make native code find classes, which must be this loader's.
    CompletableFuture<Boolean> called = new CompletableFuture<>();
    device.addCallback(() -> called.complete(true));
    device.synchronize();
    called.get(30, TimeUnit.SECONDS);
    try {
      new CudaBuffer(device, 1L << 50).close();
      throw new IllegalStateException("A pebibyte was allocated");
    } catch (CudaException expected) {
      return SUCCESS + mappedLibrary();
    }
  }

  private static String mappedLibrary() throws IOException {
    return Files.readAllLines(Path.of("/proc/self/maps")).stream()
        .filter(line -> line.matches(".*/libferrocuda[^/]*"))
        .map(line -> line.substring(line.indexOf('/')))
        .findFirst()
        .orElseThrow();
  }
}
