package com.ibm.cuda.extensions;

import static com.ibm.cuda.support.CudaAssertions.assertMentions;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assumptions.assumeFalse;

import com.ibm.cuda.CudaException;
import com.ibm.cuda.CudaModule;
import com.ibm.cuda.support.Backend;
import com.ibm.cuda.support.Jvm;
import com.ibm.cuda.support.Kernels;
import com.ibm.cuda.support.NeedsEmulator;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Where NVRTC is looked for. No GPU plays a part in that, so the emulator stands in. */
@NeedsEmulator
@Tag("slow")
class NvrtcDiscoveryTest extends ExtensionTest {
  private static final String FOUND = "compiled with ";
  private static final List<String> PREFIXES = List.of("CUDA_HOME", "CUDA_PATH", "CONDA_PREFIX");

  @TempDir Path folder;

  @Test
  void thePropertyNamesTheFileOrItsFolder() throws Exception {
    Path file = Nvrtc.file();
    for (Path place : List.of(file, file.getParent())) {
      assertMentions(bare().property(Nvrtc.LIBRARY_PROPERTY, place).succeeds(), FOUND + file);
    }
  }

  @ParameterizedTest
  @CsvSource({"CUDA_HOME, lib64", "CUDA_PATH, lib64", "CUDA_HOME, lib", "CONDA_PREFIX, lib"})
  void aVariableNamesThePrefix(String variable, String libraries) throws Exception {
    Path link = Files.createSymbolicLink(folder.resolve(libraries), Nvrtc.file().getParent());
    try {
      assertMentions(bare().environment(variable, folder).succeeds(), FOUND + Nvrtc.file());
    } finally {
      Files.delete(link);
    }
  }

  @Test
  void theLoadersPathServesWhenThePrefixesHaveNone() throws Exception {
    Jvm jvm =
        bare()
            .environment("CUDA_HOME", folder)
            .environment("LD_LIBRARY_PATH", Nvrtc.file().getParent());
    assertMentions(jvm.succeeds(), FOUND + Nvrtc.file());
  }

  @Test
  void withThePropertySetNothingElseIsTried() throws Exception {
    Path absent = folder.resolve("absent");
    Path junk = Files.writeString(folder.resolve("libnvrtc.so.13"), "not a library");
    for (Path place : List.of(absent, junk, Backend.emulatorFile())) {
      Jvm jvm =
          bare()
              .property(Nvrtc.LIBRARY_PROPERTY, place)
              .environment("LD_LIBRARY_PATH", Nvrtc.file().getParent());
      assertMentions(jvm.succeeds(), "code " + Nvrtc.NOT_FOUND, place);
    }
  }

  @Test
  void withNoneTheErrorSaysWhereItLookedAndHowToInstallIt() throws Exception {
    Jvm jvm = bare();
    PREFIXES.forEach(variable -> jvm.environment(variable, folder.resolve(variable)));
    String output = jvm.succeeds();
    assumeFalse(output.contains(FOUND), "this machine has NVRTC in a standard place");
    assertMentions(output, "code " + Nvrtc.NOT_FOUND, "install", Nvrtc.LIBRARY_PROPERTY);
    PREFIXES.forEach(variable -> assertMentions(output, folder.resolve(variable)));
  }

  /** Prepares a JVM that has no hint of where NVRTC is. */
  private static Jvm bare() {
    Jvm jvm = Jvm.method(NvrtcDiscoveryTest.class, "compileAndReport");
    PREFIXES.forEach(variable -> jvm.environment(variable, null));
    return jvm.environment("LD_LIBRARY_PATH", null)
        .property(Nvrtc.LIBRARY_PROPERTY, null)
        .property(Nvrtc.CACHE_PROPERTY, "off");
  }

  void compileAndReport() throws CudaException, IOException {
    CudaModule precompiled = Kernels.load(device, "cpp_names");
    assertEquals(1, resultOf(precompiled, "plain"));
    assertEquals(Optional.empty(), Nvrtc.opened(), "NVRTC is opened only when first used");
    try (CudaModule module = CudaModule.compile(device, Nvrtc.answering(42))) {
      assertEquals(42, resultOf(module, "answer"));
      System.out.println(FOUND + Nvrtc.opened().orElseThrow());
    } catch (CudaException e) {
      System.out.println("code " + e.code + ": " + e.getMessage());
    }
    assertEquals(1, resultOf(precompiled, "plain"));
  }
}
