package com.ibm.cuda.extensions;

import static com.ibm.cuda.support.CudaAssertions.assertEventually;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import com.ibm.cuda.CudaCompileOptions;
import com.ibm.cuda.CudaException;
import com.ibm.cuda.support.Jvm;
import com.ibm.cuda.support.NeedsEmulator;
import com.ibm.cuda.support.Threads;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Where the disk cache lives, how large it gets, and what happens when the disk fails it. */
@Tag("slow")
class CacheStorageTest extends CacheProbe {
  private static final String SOURCE = Nvrtc.answering(42);
  private static final int MOST_ENTRIES = 1024;
  private static final long MOST_BYTES = 256L << 20;

  @Test
  void aLaterJvmStartsWarmFromFilesThatOnlyTheOwnerCanReach() throws Exception {
    scenario("cold").succeeds();
    scenario("warm").succeeds();
    for (Path path : List.of(cache(), onlyEntry())) {
      String mode = PosixFilePermissions.toString(Files.getPosixFilePermissions(path));
      assertTrue(mode.endsWith("------"), path + " is " + mode);
    }
  }

  @Test
  @NeedsEmulator
  void theToolkitsHeadersDoNotKeepASourceOutOfTheCache() throws Exception {
    Nvrtc.assumeToolkit();
    scenario("includeTheToolkit").succeeds();
  }

  void includeTheToolkit() throws CudaException {
    for (String header : List.of("cuda_fp16.h", "cooperative_groups.h")) {
      assertMissThenHit(42, "#include <" + header + ">\n" + SOURCE, options());
    }
  }

  void cold() throws CudaException {
    assertMissThenHit(42, SOURCE, options());
  }

  void warm() throws CudaException {
    assertHit(42, SOURCE, options());
  }

  void uncached() throws CudaException {
    assertMiss(42, SOURCE, options());
    assertMiss(42, SOURCE, options());
  }

  void cachedOrNot() throws CudaException {
    assertEquals(42, answer(SOURCE, options()));
    assertEquals(42, answer(SOURCE, options()));
  }

  @Test
  @NeedsEmulator
  void isOnByDefaultInTheUsersCacheFolder() throws Exception {
    atHome("cold").environment("XDG_CACHE_HOME", work.resolve("xdg")).succeeds();
    assertEquals(1, filesIn(work.resolve("xdg/ferrocuda")).size());
    assertFalse(Files.exists(home()));
    atHome("cold").succeeds();
    assertEquals(1, filesIn(home().resolve(".cache/ferrocuda")).size());
  }

  @Test
  @NeedsEmulator
  void canBeTurnedOff() throws Exception {
    atHome("uncached").property(Nvrtc.CACHE_PROPERTY, "off").succeeds();
    assertFalse(Files.exists(home()));
  }

  @Test
  @NeedsEmulator
  void aHomeThatCannotBeWrittenDoesNoHarm() throws Exception {
    Files.createDirectory(
        home(), PosixFilePermissions.asFileAttribute(PosixFilePermissions.fromString("r-x------")));
    atHome("cachedOrNot").succeeds();
    // Permissions do not stop root, but a file where a folder should be stops everyone.
    Path file = Files.createFile(work.resolve("file"));
    atHome("uncached").property("user.home", file).succeeds();
  }

  @Test
  @NeedsEmulator
  void aFullDiskDoesNoHarm() throws Exception {
    assumeTrue(Files.isExecutable(Path.of("/usr/bin/prlimit")), "needs prlimit");
    scenario("fillTheDisk").succeeds();
  }

  /** A limit on this process's file size makes writes fail half-way, as a full disk does. */
  void fillTheDisk() throws Exception {
    assertEquals(1, answer(Nvrtc.answering(1), new CudaCompileOptions()));
    limitFileSize("100");
    try {
      assertEquals(42, answer(SOURCE, new CudaCompileOptions()));
      assertEquals(42, answer(SOURCE, new CudaCompileOptions()));
    } finally {
      limitFileSize("unlimited");
    }
    assertEquals(1, filesIn(cache()).size(), "no partial file is left");
    assertEquals(42, answer(SOURCE, new CudaCompileOptions()));
    assertEquals(2, filesIn(cache()).size());
  }

  @Test
  void aDamagedEntryIsCompiledAgainAndMended() throws Exception {
    scenario("damageTheEntry").succeeds();
  }

  void damageTheEntry() throws Exception {
    assertMiss(7, Nvrtc.answering(7), options());
    byte[] anotherKernels = Files.readAllBytes(onlyEntry());
    Files.delete(onlyEntry());
    cold();
    byte[] good = Files.readAllBytes(onlyEntry());
    List<byte[]> damaged = new ArrayList<>(List.of(anotherKernels, randomBytes(good.length, 1)));
    for (int length : List.of(0, 5, good.length / 2, good.length - 1)) {
      damaged.add(Arrays.copyOf(good, length));
    }
    for (int eighth = 0; eighth <= 8; eighth++) {
      byte[] flipped = good.clone();
      flipped[(good.length - 1) * eighth / 8] ^= 1;
      damaged.add(flipped);
    }
    for (byte[] content : damaged) {
      Files.write(onlyEntry(), content);
      cold();
    }
  }

  @Test
  void concurrentJvmsShareTheFolder() throws Exception {
    int jvms = 3;
    int kernels = 8;
    Threads.together(jvms, index -> scenario("race", "" + jvms, "" + kernels).succeeds());
    assertEquals(kernels, filesIn(cache()).size());
  }

  void race(String jvms, String kernels) throws Exception {
    device.synchronize();
    Path ready = Files.createDirectories(work.resolve("ready"));
    Files.createTempFile(ready, "jvm", "");
    assertEventually("all have started", () -> filesIn(ready).size() == Integer.parseInt(jvms));
    for (int round = 0; round < 3; round++) {
      for (int value = 0; value < Integer.parseInt(kernels); value++) {
        assertEquals(value, answer(Nvrtc.answering(value), options()));
      }
    }
  }

  @Test
  @NeedsEmulator
  void oldEntriesMakeRoomAndOtherFilesStay() throws Exception {
    scenario("overfill").succeeds();
  }

  void overfill() throws Exception {
    cold();
    Path model = onlyEntry();
    Path foreign = oldFile(cache().resolve("notes.txt"), 1);

    addOldEntries(model, MOST_ENTRIES + 50, 100);
    assertMissThenHit(1, Nvrtc.answering(1), options());
    assertTrue(filesIn(cache()).size() <= MOST_ENTRIES + 1);

    addOldEntries(model, 5, MOST_BYTES / 3);
    assertMissThenHit(2, Nvrtc.answering(2), options());
    long bytes = filesIn(cache()).stream().mapToLong(file -> file.toFile().length()).sum();
    assertTrue(bytes <= MOST_BYTES, bytes + " bytes");

    warm();
    assertTrue(Files.exists(foreign));
  }

  private void addOldEntries(Path model, int count, long size) throws IOException {
    for (int i = 0; i < count; i++) {
      addOldEntry(model, size);
    }
  }

  private static void limitFileSize(String bytes) throws IOException, InterruptedException {
    String pid = "--pid=" + ProcessHandle.current().pid();
    assertEquals(0, new ProcessBuilder("prlimit", pid, "--fsize=" + bytes + ":").start().waitFor());
  }

  private Path home() {
    return work.resolve("home");
  }

  private Jvm atHome(String method) {
    return scenario(method)
        .property(Nvrtc.CACHE_PROPERTY, null)
        .property("user.home", home())
        .environment("XDG_CACHE_HOME", null);
  }
}
