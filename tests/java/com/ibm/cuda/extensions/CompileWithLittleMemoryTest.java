package com.ibm.cuda.extensions;

import static com.ibm.cuda.support.CudaAssertions.assertCode;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import com.ibm.cuda.CudaCompileOptions;
import com.ibm.cuda.CudaError;
import com.ibm.cuda.CudaJitInputType;
import com.ibm.cuda.CudaLinker;
import com.ibm.cuda.CudaModule;
import com.ibm.cuda.support.Jvm;
import com.ibm.cuda.support.Kernels;
import com.ibm.cuda.support.NeedsEmulator;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Large code under a tight {@code ulimit -v} gives an exception, and the JVM carries on. */
@NeedsEmulator
@Tag("slow")
class CompileWithLittleMemoryTest extends ExtensionTest {
  private static final int MIB = 1 << 20;

  @Test
  void eachCopyOfTheCodeMayFail() throws Exception {
    assumeTrue(Files.isExecutable(Path.of("/usr/bin/prlimit")), "needs prlimit");
    Jvm.method(getClass(), "loadWithLittleMemory")
        // Further arenas would reserve address space ahead, which the limit does not take away.
        .environment("MALLOC_ARENA_MAX", 1)
        // Checked JNI makes a copy of each string, and ends the JVM if it cannot.
        .options("-XX:-CheckJNICalls", "-XX:+UseSerialGC", "-Xmx1g")
        .succeeds();
  }

  void loadWithLittleMemory() throws Exception {
    String blanks = " ".repeat(50 * MIB);
    byte[] ptx = (Kernels.text("cpp_names.ptx") + blanks).getBytes(UTF_8);
    CudaCompileOptions header = new CudaCompileOptions().addHeader("big.h", blanks);
    CudaLinker linker = new CudaLinker(device);
    // Room for no copy, and then for one.
    for (int room : new int[] {25 * MIB, 75 * MIB}) {
      limitAddressSpace("" + (addressSpace() + room));
      assertCode(CudaError.MemoryAllocation, () -> new CudaModule(device, ptx));
      assertCode(CudaError.MemoryAllocation, () -> linker.add(CudaJitInputType.PTX, ptx, "big"));
      assertCode(CudaError.MemoryAllocation, () -> CudaModule.compile(device, blanks));
    }
    assertCode(CudaError.MemoryAllocation, () -> CudaModule.compile(device, "", header));
    limitAddressSpace("unlimited");
    assertEquals(1, resultOf(new CudaModule(device, ptx), "plain"));
  }

  private static long addressSpace() throws Exception {
    String status = Files.readString(Path.of("/proc/self/status"));
    return 1024 * Long.parseLong(status.replaceFirst("(?s).*VmSize:\\s*(\\d+).*", "$1"));
  }

  private static void limitAddressSpace(String bytes) throws Exception {
    String pid = "--pid=" + ProcessHandle.current().pid();
    assertEquals(0, new ProcessBuilder("prlimit", pid, "--as=" + bytes + ":").start().waitFor());
  }
}
