package com.ibm.cuda.packaging;

import static com.ibm.cuda.packaging.Commands.jdkTool;
import static com.ibm.cuda.packaging.Commands.run;
import static com.ibm.cuda.support.CudaAssertions.assertMentions;
import static org.junit.jupiter.api.Assertions.assertNotEquals;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import com.ibm.cuda.packaging.Commands.Outcome;
import com.ibm.cuda.support.Backend;
import java.io.File;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/**
 * Which flags make the jar win on a runtime that has a module {@code openj9.cuda} built in, as
 * OpenJ9 does. The stand-in's hash is recorded in {@code java.base}, which is how a JDK's build
 * marks the modules that may not be upgraded.
 */
@Tag("checkout")
@Tag("emulator")
final class BuiltInModuleTest {
  private static final String BUILT_IN = "the built-in class was used";

  @TempDir static Path folder;

  private final String jar = Backend.jarFile().toString();

  @BeforeAll
  static void linkARuntimeWithTheModule() throws Exception {
    Path jmods = Path.of(System.getProperty("java.home"), "jmods");
    assumeTrue(Files.isDirectory(jmods), "needs a JDK with a jmods folder");
    Files.writeString(
        folder.resolve("module-info.java"), "module openj9.cuda { exports com.ibm.cuda; }");
    Files.writeString(
        folder.resolve("CudaDevice.java"),
        "package com.ibm.cuda; public class CudaDevice {"
            + (" public CudaDevice(int id) { throw new Error(\"" + BUILT_IN + "\"); } }"));
    Files.writeString(
        folder.resolve("CudaException.java"),
        "package com.ibm.cuda; public class CudaException extends Exception {}");
    Path modules = Files.createDirectory(folder.resolve("modules"));

    tool("javac", "-d", "classes", "module-info.java", "CudaDevice.java", "CudaException.java");
    tool("jmod", "create", "--class-path", "classes", "modules/openj9.cuda.jmod");
    tool("jmod", "extract", "--dir", "base", jmods.resolve("java.base.jmod"));
    tool(
        "jmod",
        List.of("create", "--class-path=base/classes", "--cmds=base/bin", "--libs=base/lib"),
        List.of("--config=base/conf", "--module-path=modules", "--hash-modules=openj9.cuda"),
        "--target-platform=linux-" + System.getProperty("os.arch"),
        "modules/java.base.jmod");
    String path = modules + File.pathSeparator + jmods;
    tool("jlink", "-p", path, "--add-modules", "java.se,openj9.cuda", "--output", "runtime");
  }

  @Test
  void theBuiltInModuleHidesTheJarOnTheClassPath() throws Exception {
    assertFails(BUILT_IN, mainJob());
  }

  @Test
  void itHidesTheJarOnTheModulePath() throws Exception {
    assertFails(BUILT_IN, mainJob("--module-path", jar, "--add-modules", "openj9.cuda"));
  }

  @Test
  void itHidesTheJarOnTheBootClassPath() throws Exception {
    assertFails(BUILT_IN, mainJob("-Xbootclasspath/a:" + jar));
  }

  @Test
  void itCannotBeUpgraded() throws Exception {
    assertFails("recorded in java.base", mainJob("--upgrade-module-path", jar));
  }

  @Test
  void limitingTheModulesMakesTheJarWin() throws Exception {
    assertMentions(mainJob("--limit-modules", "java.se").succeeded(), MainJob.SUCCESS);
  }

  @Test
  void patchingTheModuleMakesTheJarWin() throws Exception {
    assertMentions(mainJob("--patch-module", "openj9.cuda=" + jar).succeeded(), MainJob.SUCCESS);
  }

  private static Outcome mainJob(String... flags) throws Exception {
    return run(
        folder,
        folder.resolve("runtime/bin/java"),
        List.of(flags),
        Commands.emulatorOption(),
        List.of("-cp", Commands.mainJobClassPath(), MainJob.class.getName()));
  }

  private static void tool(String name, Object... arguments) throws Exception {
    run(folder, jdkTool(name), List.of(arguments)).succeeded();
  }

  private static void assertFails(String reason, Outcome outcome) {
    assertNotEquals(0, outcome.exitCode, outcome.output);
    assertMentions(outcome.output, reason);
  }
}
