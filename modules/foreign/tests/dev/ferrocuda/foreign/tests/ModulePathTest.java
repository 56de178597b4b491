package dev.ferrocuda.foreign.tests;

import static org.junit.jupiter.api.Assertions.assertEquals;

import com.ibm.cuda.CudaBuffer;
import com.ibm.cuda.CudaDevice;
import com.ibm.cuda.support.Backend;
import com.ibm.cuda.support.Jvm;
import dev.ferrocuda.foreign.CudaSegments;
import java.io.File;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.net.URISyntaxException;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;

/** The two jars as named modules. */
class ModulePathTest {
  @Test
  void theDocumentedOptionsAreEnough() throws Exception {
    Jvm jvm =
        Jvm.launching(
            "--module-path=" + Backend.jarFile() + File.pathSeparator + home(CudaSegments.class),
            "--add-modules=dev.ferrocuda.foreign",
            "--enable-native-access=openj9.cuda,dev.ferrocuda.foreign",
            "--class-path=" + home(Program.class),
            Program.class.getName());
    assertEquals("module dev.ferrocuda.foreign copied 7", jvm.succeeds().trim());
  }

  private static Path home(Class<?> type) throws URISyntaxException {
    return Path.of(type.getProtectionDomain().getCodeSource().getLocation().toURI());
  }

  static final class Program {
    public static void main(String[] arguments) throws Exception {
      try (Arena arena = Arena.ofShared();
          CudaBuffer buffer = new CudaBuffer(new CudaDevice(0), 4)) {
        MemorySegment pinned = CudaSegments.allocatePinned(4, arena);
        buffer.fillInt(7, 1);
        CudaSegments.copy(buffer, pinned);
        System.out.println(
            CudaSegments.class.getModule() + " copied " + pinned.get(ValueLayout.JAVA_INT, 0));
      }
    }
  }
}
