package com.ibm.cuda.packaging;

import static com.ibm.cuda.support.CudaAssertions.assertCode;
import static com.ibm.cuda.support.CudaAssertions.assertMentions;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertLinesMatch;

import com.ibm.cuda.Cuda;
import com.ibm.cuda.CudaBuffer;
import com.ibm.cuda.CudaDevice;
import com.ibm.cuda.CudaError;
import com.ibm.cuda.CudaException;
import com.ibm.cuda.support.Backend;
import com.ibm.cuda.support.Jvm;
import com.ibm.cuda.support.OwnJvm;
import java.lang.module.ModuleDescriptor;
import java.lang.module.ModuleFinder;
import java.net.URL;
import java.net.URLClassLoader;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Set;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledForJreRange;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The ways in which a program can come by the library's classes. */
final class LoadingTest {
  private static final String MAIN_JOB = MainJob.class.getName();

  private final String jar = Backend.jarFile().toString();

  @Test
  void runsSilentlyFromTheClassPath() throws Exception {
    assertOnlyTheMainJobSpoke(
        Jvm.launching("-cp", Commands.mainJobClassPath(), MAIN_JOB).succeeds());
  }

  @Test
  void runsSilentlyFromTheModulePath() throws Exception {
    Jvm jvm =
        Jvm.launching("-cp", Commands.testClasses().toString(), MAIN_JOB)
            .options("--module-path", jar, "--add-modules", "openj9.cuda");
    if (Runtime.version().feature() >= 17) {
      jvm.options("--enable-native-access=openj9.cuda");
    }

    assertOnlyTheMainJobSpoke(jvm.succeeds());
  }

  @Test
  void theModuleExportsOnePackageAndNeedsOnlyTheBase() {
    ModuleDescriptor module =
        ModuleFinder.of(Backend.jarFile()).find("openj9.cuda").orElseThrow().descriptor();

    assertFalse(module.isAutomatic());
    assertEquals(
        Set.of("com.ibm.cuda"),
        module.exports().stream().map(export -> export.source()).collect(Collectors.toSet()));
    assertEquals(
        Set.of("java.base"),
        module.requires().stream().map(needed -> needed.name()).collect(Collectors.toSet()));
  }

  @Test
  @EnabledForJreRange(minVersion = 24, disabledReason = "Java restricts JNI from release 24")
  void theManifestGrantsNativeAccessThatTheClassPathNeedsAFlagFor() throws Exception {
    List<Object> java = List.of(Commands.jdkTool("java"), Commands.emulatorOption());

    String fromClassPath =
        Commands.run(Commands.testClasses(), java, "-cp", jar, "com.ibm.cuda.Describe").succeeded();
    String fromJar = Commands.run(Commands.testClasses(), java, "-jar", jar).succeeded();

    assertMentions(fromClassPath, "WARNING", "--enable-native-access=ALL-UNNAMED");
    assertMentions(fromJar, "ferrocuda emulator");
    assertFalse(fromJar.contains("WARNING"), fromJar);
  }

  @ParameterizedTest
  @CsvSource({"--class-path, ALL-UNNAMED, java.base", "--module-path, openj9.cuda, openj9.cuda"})
  @EnabledForJreRange(minVersion = 24, disabledReason = "Java restricts JNI from release 24")
  void deniedNativeAccessNamesTheFlags(String path, String grantee, String root) throws Exception {
    List<Object> java = List.of(Commands.jdkTool("java"), "--illegal-native-access=deny");

    String output =
        Commands.run(
                Commands.testClasses(),
                java,
                path,
                jar,
                "--add-modules",
                root,
                "com.ibm.cuda.Describe")
            .output;

    assertMentions(output, "--illegal-native-access=deny", "--enable-native-access=" + grantee);
    assertFalse(output.contains("noexec"), output);
  }

  @Test
  @OwnJvm
  void twoClassLoadersUseItAtOnce() throws Exception {
    for (String output : together(2, LoadingTest::mainJobInANewLoader)) {
      assertMentions(output, MainJob.SUCCESS);
    }
  }

  @Test
  @OwnJvm
  void aRedeployedApplicationLoadsItAgain() throws Exception {
    for (int deployment = 0; deployment < 3; deployment++) {
      assertMentions(mainJobInANewLoader(), MainJob.SUCCESS);
      System.gc();
    }
  }

  @Test
  @OwnJvm(options = "-Dos.arch=riscv64")
  void anotherCpuIsNamedWithTheSupportedOnes() throws Exception {
    assertUnsupported("riscv64");
  }

  @Test
  @OwnJvm(options = "-Dos.name=FreeBSD")
  void anotherSystemIsNamedWithTheSupportedOnes() throws Exception {
    assertUnsupported("FreeBSD");
  }

  /** Runs a job on several threads at once. */
  static List<String> together(int count, Callable<String> job) throws Exception {
    ExecutorService threads = Executors.newFixedThreadPool(count);
    try {
      List<String> results = new ArrayList<>();
      for (Future<String> result : threads.invokeAll(Collections.nCopies(count, job))) {
        results.add(result.get());
      }
      return results;
    } finally {
      threads.shutdown();
    }
  }

  private static void assertUnsupported(String platform) throws CudaException {
    assertEquals(0, Cuda.getDeviceCount());
    CudaException thrown =
        assertCode(CudaError.NoDevice, () -> new CudaBuffer(new CudaDevice(0), 4).close());

    for (String text : List.of(Cuda.describe(), thrown.getMessage())) {
      assertMentions(text, platform, "Linux", "x86", "aarch64");
    }
  }

  private static void assertOnlyTheMainJobSpoke(String output) {
    assertLinesMatch(Stream.of(MainJob.SUCCESS + ".*"), output.lines());
  }

  private static String mainJobInANewLoader() throws Exception {
    URL[] path = {Backend.jarFile().toUri().toURL(), Commands.testClasses().toUri().toURL()};
    try (URLClassLoader loader = new URLClassLoader(path, ClassLoader.getPlatformClassLoader())) {
      return (String)
          ((Callable<?>) loader.loadClass(MAIN_JOB).getConstructor().newInstance()).call();
    }
  }
}
