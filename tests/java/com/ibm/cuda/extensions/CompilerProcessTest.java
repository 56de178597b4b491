package com.ibm.cuda.extensions;

import static com.ibm.cuda.support.CudaAssertions.assertCode;
import static com.ibm.cuda.support.CudaAssertions.assertMentions;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import com.ibm.cuda.CudaError;
import com.ibm.cuda.CudaException;
import com.ibm.cuda.CudaModule;
import com.ibm.cuda.support.Backend;
import com.ibm.cuda.support.Jvm;
import com.ibm.cuda.support.OwnJvm;
import com.ibm.cuda.support.Threads;
import java.io.File;
import java.io.FileInputStream;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.Callable;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The life of the processes in which NVRTC runs. Each test counts them in a JVM of its own. */
@Tag("slow")
class CompilerProcessTest extends ExtensionTest {
  private static final String NO_CACHE = "-Dferrocuda.cache=off";
  private static final String ENDLESS = Nvrtc.macroBomb("x");

  @TempDir Path folder;

  @Test
  @OwnJvm(options = NO_CACHE)
  void twoProcessesServeCompilationsInTurnAndThenEnd() throws Exception {
    compile(1);
    Set<ProcessHandle> first = bothProcesses();
    assertCode(Nvrtc.COMPILE_ERROR, () -> CudaModule.compile(device, "#error"));
    compile(2);
    assertEquals(first, bothProcesses());
    // A zombie would still be listed.
    await(() -> ProcessHandle.current().children().count() == 0);
    compile(3);
  }

  @Test
  @OwnJvm(options = NO_CACHE)
  void aKilledProcessFailsOnlyItsOwnCompilation() throws Exception {
    Future<?> endless = startEndless(CudaError.MemoryAllocation, "killed");
    Set<ProcessHandle> busy = bothProcesses();
    Threads.together(3, this::compile);
    assertFalse(endless.isDone());
    busy.forEach(ProcessHandle::destroyForcibly);
    Threads.join(endless);
    assertFalse(busy.stream().anyMatch(ProcessHandle::isAlive));
    compile(1);
  }

  @Test
  @OwnJvm(options = NO_CACHE)
  void aCrashNamesItsSignal() throws Exception {
    Future<?> endless = startEndless(Nvrtc.COMPILE_ERROR, "SIGABRT");
    for (ProcessHandle process : bothProcesses()) {
      new ProcessBuilder("sh", "-c", "kill -ABRT " + process.pid()).start().waitFor();
    }
    Threads.join(endless);
    compile(1);
  }

  @Test
  @OwnJvm(options = NO_CACHE)
  void aProcessThatWasKilledWhileIdleIsReplaced() throws Exception {
    compile(1);
    ProcessHandle idle = eitherProcess();
    idle.destroyForcibly();
    await(() -> hasEnded(idle));
    compile(2);
    assertFalse(bothProcesses().contains(idle));
  }

  @Test
  void aBusyProcessEndsWithItsJvm() throws Exception {
    String output = Jvm.method(getClass(), "haltWhileCompiling").options(NO_CACHE).succeeds();
    long pid = Long.parseLong(output.replaceFirst("(?s).*process (\\d+).*", "$1"));
    await(() -> ProcessHandle.of(pid).map(CompilerProcessTest::hasEnded).orElse(true));
  }

  void haltWhileCompiling() throws Exception {
    var unused = startEndless(0, "");
    System.out.println("process " + eitherProcess().pid());
    Runtime.getRuntime().halt(0);
  }

  @Test
  @OwnJvm(options = NO_CACHE)
  @SuppressWarnings("try")
  void theProcessIsOutOfReachOfCtrlCAndHasNoneOfTheJvmsFiles() throws Exception {
    try (FileInputStream unused = new FileInputStream("/dev/zero")) {
      compile(1);
    }
    ProcessHandle process = eitherProcess();
    assertEquals("" + process.pid(), statistics(process)[2], "its process group");
    Path descriptors = Path.of("/proc/" + process.pid(), "fd");
    assumeTrue(Files.isReadable(descriptors), "only root sees into a process that dumps no core");
    for (Path descriptor : list(descriptors)) {
      // It also opens its own statistics, for a moment at a time.
      if (Integer.parseInt(descriptor.getFileName().toString()) <= 3) {
        assertTrue(Files.readSymbolicLink(descriptor).toString().matches("socket:.*|/dev/null"));
      }
    }
    assertTrue(list(descriptors).size() <= 5, "descriptors");
    assertFalse(Nvrtc.procFile(process, "maps").contains("/libcuda.so"), "it loaded the driver");
  }

  @Test
  void aCachedSourceStartsNoProcessAndNoFileIsLeft() throws Exception {
    Path unpacked = Files.createDirectory(folder.resolve("un packed"));
    for (String processes : List.of("2", "0")) {
      Jvm.method(getClass(), "compileAndCount", processes)
          .property(Nvrtc.CACHE_PROPERTY, folder)
          .property("ferrocuda.tmpdir", unpacked)
          .succeeds();
      assertEquals(List.of(), list(unpacked));
    }
  }

  void compileAndCount(String processes) throws Exception {
    compile(1);
    assertEquals(Integer.parseInt(processes), Nvrtc.processes().size());
  }

  @Test
  @OwnJvm(options = NO_CACHE)
  void aFolderThatHasGoneIsNamed() throws Exception {
    device.synchronize();
    System.setProperty("ferrocuda.tmpdir", "/absent/folder");
    assertMentions(
        assertCode(CudaError.OperatingSystem, () -> compile(1)), "ferrocuda.tmpdir", "/absent");
    System.clearProperty("ferrocuda.tmpdir");
    compile(1);
  }

  @Test
  void aJarThatIsDeletedWhileInUseStillGivesTheProgram() throws Exception {
    Path jar = Files.copy(Backend.jarFile(), folder.resolve("copy.jar"));
    String path = jar + File.pathSeparator + Jvm.classPath();
    String runner = Jvm.class.getPackageName() + ".MethodRunner";
    Jvm.launching("-cp", path, runner, getClass().getName(), "deleteAndCompile", jar.toString())
        .options(NO_CACHE)
        .succeeds();
  }

  void deleteAndCompile(String jar) throws Exception {
    assertMentions(CudaModule.class.getResource("CudaModule.class").toString(), jar);
    device.synchronize();
    Files.delete(Path.of(jar));
    compile(1);
  }

  private void compile(int value) throws CudaException {
    try (CudaModule module = CudaModule.compile(device, Nvrtc.answering(value))) {
      assertEquals(value, resultOf(module, "answer"));
    }
  }

  /** Returns once NVRTC is at work on a source that it never finishes. */
  private Future<?> startEndless(int code, String fact) throws Exception {
    compile(0);
    Map<ProcessHandle, Long> before = new HashMap<>();
    bothProcesses().forEach(process -> before.put(process, userTime(process)));
    Future<?> endless =
        Threads.start(
            () ->
                assertMentions(assertCode(code, () -> CudaModule.compile(device, ENDLESS)), fact));
    for (ProcessHandle process : before.keySet()) {
      await(() -> userTime(process) > before.get(process) + 10);
    }
    return endless;
  }

  private static long userTime(ProcessHandle process) {
    return Long.parseLong(statistics(process)[11]);
  }

  /** One compiles a source for its code, and the other for its types. */
  private static Set<ProcessHandle> bothProcesses() {
    List<ProcessHandle> processes = Nvrtc.processes();
    assertEquals(2, processes.size(), processes::toString);
    return Set.copyOf(processes);
  }

  private static ProcessHandle eitherProcess() {
    return bothProcesses().iterator().next();
  }

  /** The fields of the process's {@code stat} file, from its state on. */
  private static String[] statistics(ProcessHandle process) {
    return Nvrtc.procFile(process, "stat").replaceFirst(".*\\) ", "").split(" ", -1);
  }

  /** Whether all its threads have ended, though nobody may have waited for it yet. */
  private static boolean hasEnded(ProcessHandle process) {
    String[] fields = statistics(process);
    int threads = 17;
    return fields[0].isEmpty() || (fields[0].equals("Z") && Long.parseLong(fields[threads]) <= 1);
  }

  private static List<Path> list(Path folder) throws IOException {
    try (Stream<Path> files = Files.list(folder)) {
      return files.collect(Collectors.toList());
    }
  }

  private static void await(Callable<Boolean> condition) throws Exception {
    long deadline = System.nanoTime() + TimeUnit.SECONDS.toNanos(20);
    while (!condition.call()) {
      assertTrue(System.nanoTime() - deadline < 0, "waited for 20 seconds");
      Thread.sleep(10);
    }
  }
}
