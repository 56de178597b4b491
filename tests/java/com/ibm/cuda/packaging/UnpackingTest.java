package com.ibm.cuda.packaging;

import static com.ibm.cuda.packaging.Commands.run;
import static com.ibm.cuda.support.CudaAssertions.assertMentions;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertNotEquals;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import com.ibm.cuda.packaging.Commands.Outcome;
import com.ibm.cuda.support.Backend;
import com.ibm.cuda.support.Jvm;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * Where the native library is unpacked. Each test runs a shell script that prepares the folder
 * {@code temp} and starts the main job, with {@code spare} as the next folder to try.
 */
@Tag("emulator")
final class UnpackingTest {
  private static final String JOB_FUNCTION =
      "set -e; export XDG_RUNTIME_DIR=$PWD/spare; java=$1 driver=$2 jar=$3 classes=$4 main=$5;"
          + " job() { \"$java\" -XX:-UsePerfData \"$driver\" -cp \"$jar:$classes\" \"$@\" $main;"
          + " };";
  private static final String JOB = "job -Djava.io.tmpdir=\"$PWD/temp\"";
  private static final String ACCENTED =
      "\"$PWD/temp/$(printf 'd\\303\\251j\\303\\240 \\346\\227\\245')\"";

  @TempDir Path folder;

  private Path temp;
  private Path spare;

  @BeforeEach
  void createFolders() throws Exception {
    run(folder, "mkdir", "-m", "700", "temp", "spare").succeeded();
    temp = folder.resolve("temp").toRealPath();
    spare = folder.resolve("spare").toRealPath();
  }

  @AfterEach
  void nothingIsLeftBehind() throws Exception {
    assertEquals("", run(folder, "find", temp, spare, "-mindepth", "1").succeeded());
  }

  @Test
  void usesTheTempFolderAndDeletesTheFileWhileTheProgramRuns() throws Exception {
    assertMentions(shell(JOB).succeeded(), MainJob.SUCCESS + temp, "(deleted)");
  }

  @Test
  void thePropertyWinsOverTheTempFolder() throws Exception {
    assertLoadedFrom(spare, shell(JOB + " -Dferrocuda.tmpdir=spare"));
  }

  @Test
  void sixteenJvmsStartTogether() throws Exception {
    List<String> outputs =
        LoadingTest.together(
            16,
            () ->
                Jvm.launching("-cp", Commands.mainJobClassPath(), MainJob.class.getName())
                    .onEmulator()
                    .property("java.io.tmpdir", temp)
                    .timeLimit(Duration.ofSeconds(110))
                    .succeeds());

    outputs.forEach(output -> assertMentions(output, MainJob.SUCCESS + temp));
  }

  @Test
  void pathsMayHaveSpacesAndNonAsciiLetters() throws Exception {
    Outcome outcome =
        shell(
            "export LC_ALL=C.UTF-8; odd=" + ACCENTED,
            "mkdir \"$odd\"; cp \"$jar\" \"$odd/my 100%.jar\"; jar=\"$odd/my 100%.jar\"",
            "job -Djava.io.tmpdir=\"$odd\"",
            "rm \"$jar\"; rmdir \"$odd\"");

    assertLoadedFrom(temp + "/d\u00e9j\u00e0 \u65e5", outcome);
  }

  @Test
  void passesOverATempFolderThatTheLocaleCannotName() throws Exception {
    Outcome outcome =
        shell(
            "export LC_ALL=C; odd=" + ACCENTED,
            "mkdir \"$odd\"; job -Djava.io.tmpdir=\"$odd\"; rmdir \"$odd\"");

    assertLoadedFrom(spare, outcome);
  }

  @Test
  void passesOverAMissingTempFolder() throws Exception {
    assertLoadedFrom(spare, shell("job -Djava.io.tmpdir=\"$PWD/temp/missing\""));
  }

  @ParameterizedTest
  @ValueSource(strings = {"noexec", "ro"})
  void passesOverATempFolderMounted(String option) throws Exception {
    assertLoadedFrom(spare, withTempMounted(option, JOB));
  }

  @ParameterizedTest
  @ValueSource(strings = {"noexec", "ro"})
  void theCompilerAlsoPassesOverATempFolderMounted(String option) throws Exception {
    String nvrtc = System.getProperty("ferrocuda.nvrtc");
    String job =
        ("main=" + TidyApplication.class.getName() + "; " + JOB + " -Dferrocuda.cache=off")
            + (nvrtc == null ? "" : " '-Dferrocuda.nvrtc=" + nvrtc + "'");

    assertMentions(withTempMounted(option, job).succeeded(), TidyApplication.ANSWER + "\n");
  }

  @ParameterizedTest
  @ValueSource(strings = {"noexec", "ro"})
  void namesThePropertyAndItsFolderWhenThatIsMounted(String option) throws Exception {
    assertRefused(withTempMounted(option, "job -Dferrocuda.tmpdir=\"$PWD/temp\""));
  }

  @ParameterizedTest
  @ValueSource(strings = {"777", "770"})
  void passesOverAFolderWhereOthersCouldRenameTheLibrary(String mode) throws Exception {
    assertLoadedFrom(spare, shell("chmod " + mode + " temp", JOB));
  }

  @Test
  void passesOverAPrivateFolderInsideSuchAFolder() throws Exception {
    Outcome outcome =
        shell(
            "chmod 777 temp; mkdir -m 700 temp/mine; ln -s temp/mine link",
            "job -Djava.io.tmpdir=\"$PWD/link\"; rmdir temp/mine");

    assertLoadedFrom(spare, outcome);
  }

  @Test
  void passesOverAFolderThatAnotherUserOwns() throws Exception {
    assumeTrue(shell("chown 12345 temp").exitCode == 0, "needs the right to give a folder away");

    assertLoadedFrom(spare, shell("chmod 1777 temp", JOB));
  }

  @Test
  void usesASharedFolderThatIsSticky() throws Exception {
    assertLoadedFrom(temp, shell("chmod 1777 temp", JOB));
  }

  private Outcome shell(String... lines) throws Exception {
    return shell(List.of(), lines);
  }

  private Outcome shell(List<String> prefix, String... lines) throws Exception {
    return run(
        folder,
        prefix,
        List.of("sh", "-c", JOB_FUNCTION + String.join("\n", lines), "sh"),
        List.of(Commands.jdkTool("java"), Commands.emulatorOption(), Backend.jarFile()),
        List.of(Commands.testClasses(), MainJob.class.getName()));
  }

  /** The mount exists only in a namespace of the script's own. */
  private Outcome withTempMounted(String option, String script) throws Exception {
    String mount = "mount -t tmpfs -o mode=700," + option + " none temp";
    assumeTrue(shell("unshare --mount " + mount).exitCode == 0, "needs a mount namespace");
    return shell(List.of("unshare", "--mount"), mount, script);
  }

  private static void assertLoadedFrom(Object expected, Outcome outcome) {
    assertMentions(outcome.succeeded(), MainJob.SUCCESS + expected + "/");
  }

  private void assertRefused(Outcome outcome) {
    assertNotEquals(0, outcome.exitCode, outcome.output);
    assertFalse(outcome.output.contains(MainJob.SUCCESS), outcome.output);
    assertMentions(outcome.output, "CudaException", "ferrocuda.tmpdir", temp);
  }
}
