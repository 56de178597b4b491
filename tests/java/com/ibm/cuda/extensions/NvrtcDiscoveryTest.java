package com.ibm.cuda.extensions;

import static com.ibm.cuda.support.CudaAssertions.assertMentions;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assumptions.assumeFalse;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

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

  @Test
  void theDriversMajorVersionWinsWhereverItIs() throws Exception {
    Path thirteen = nvrtc13();
    // The error for a file that is no library shows that it was chosen.
    Path twelve = Files.writeString(folder.resolve("libnvrtc.so.12"), "not a library");
    Jvm twelveFirst =
        bare().environment("CUDA_HOME", folder).environment("CUDA_PATH", thirteen.getParent());
    assertMentions(twelveFirst.succeeds(), FOUND + thirteen);
    Jvm thirteenFirst =
        withDriver(12080)
            .environment("CUDA_HOME", thirteen.getParent())
            .environment("CUDA_PATH", folder);
    assertMentions(thirteenFirst.succeeds(), twelve + " is not a usable NVRTC");

    Path link = Files.createSymbolicLink(folder.resolve("libnvrtc.so.13"), thirteen);
    assertMentions(withDriver(12080).property(Nvrtc.LIBRARY_PROPERTY, folder).succeeds(), twelve);
    assertMentions(bare().property(Nvrtc.LIBRARY_PROPERTY, folder).succeeds(), FOUND + thirteen);
    Files.delete(link);
  }

  @Test
  void aMismatchNamesBothVersionsEvenWithAWarmCache() throws Exception {
    Path thirteen = nvrtc13();
    Jvm suited = withDriver(13000);
    Jvm tooOld = withDriver(12040);
    for (Jvm jvm : List.of(suited, tooOld)) {
      jvm.property(Nvrtc.LIBRARY_PROPERTY, thirteen).property(Nvrtc.CACHE_PROPERTY, folder);
    }
    assertMentions(suited.succeeds(), FOUND);
    assertMentions(
        tooOld.succeeds(), "code " + Nvrtc.NOT_FOUND, "NVRTC 13.", "CUDA 12.4", "cu12>=12,<12.5");
  }

  @ParameterizedTest
  @CsvSource({
    "12040, nvidia-cuda-nvrtc-cu12, '>=12,<12.5'",
    "13000, nvidia-cuda-nvrtc, '>=13,<13.1'"
  })
  void theInstallCommandsSuitTheDriver(int driver, String name, String range) throws Exception {
    assertMentions(
        withDriver(driver).property(Nvrtc.LIBRARY_PROPERTY, folder).succeeds(),
        "pip install \"" + name + range + "\"",
        "conda-forge \"cuda-nvrtc" + range + "\"");
  }

  private static Path nvrtc13() throws IOException {
    assumeTrue(Nvrtc.file().toString().contains(".so.13"), "needs NVRTC 13");
    return Nvrtc.file();
  }

  private static Jvm withDriver(int version) {
    return bare("compileOrReport").onEmulator("DRIVER_VERSION=" + version);
  }

  private static Jvm bare() {
    return bare("compileBetweenLaunches");
  }

  /** Prepares a JVM that has no hint of where NVRTC is. */
  private static Jvm bare(String method) {
    Jvm jvm = Jvm.method(NvrtcDiscoveryTest.class, method);
    PREFIXES.forEach(variable -> jvm.environment(variable, null));
    return jvm.environment("LD_LIBRARY_PATH", null)
        .property(Nvrtc.LIBRARY_PROPERTY, null)
        .property(Nvrtc.CACHE_PROPERTY, "off");
  }

  void compileBetweenLaunches() throws CudaException, IOException {
    CudaModule precompiled = Kernels.load(device, "cpp_names");
    assertEquals(1, resultOf(precompiled, "plain"));
    assertEquals(Optional.empty(), Nvrtc.opened(), "NVRTC is opened only when first used");
    compileOrReport();
    assertEquals(1, resultOf(precompiled, "plain"));
  }

  void compileOrReport() throws IOException {
    try (CudaModule module = CudaModule.compile(device, Nvrtc.answering(42))) {
      assertEquals(42, resultOf(module, "answer"));
      System.out.println(FOUND + Nvrtc.opened().orElseThrow());
    } catch (CudaException e) {
      System.out.println("code " + e.code + ": " + e.getMessage());
    }
  }
}
