package com.ibm.cuda.extensions;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import com.ibm.cuda.support.NeedsEmulator;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** The disk cache deletes and changes nothing but its own entries. */
@NeedsEmulator
@Tag("slow")
class CacheOwnershipTest extends CacheProbe {
  private static final String SOURCE = Nvrtc.answering(42);
  private static final long HUGE = 300L << 20;

  @Test
  void evictionLeavesEverythingElseAsItWas() throws Exception {
    scenario("evictAmongOtherFiles").succeeds();
  }

  void evictAmongOtherFiles() throws Exception {
    assertMiss(42, SOURCE, options());
    Path entry = onlyEntry();
    Path folder = entry.getParent();
    Path project = Files.createDirectories(cache().resolve("kernels"));
    Path link = addOldEntry(entry, HUGE);
    Path outside = Files.move(link, work.resolve(link.getFileName()));
    Path pipe = folder.resolve("c".repeat(64));
    assertEquals(0, new ProcessBuilder("mkfifo", pipe.toString()).start().waitFor());
    List<Path> others =
        List.of(
            oldFile(project.resolve("mine.cu"), 10),
            oldFile(project.resolve("weights.bin"), HUGE),
            oldFile(folder.resolve("weights.bin"), HUGE),
            oldFile(folder.resolve(".tmpAb12Cd"), HUGE),
            oldFile(folder.resolve("a".repeat(64)), HUGE),
            oldFile(folder.resolve("a".repeat(64) + ".Ab12Cd.partial"), HUGE),
            oldFile(Files.copy(entry, folder.resolve("b".repeat(64))), HUGE),
            oldFile(Files.copy(entry, folder.resolve(entry.getFileName() + ".bak")), HUGE),
            Files.createDirectory(folder.resolve("d".repeat(64))),
            Files.createSymbolicLink(link, outside),
            outside,
            pipe);
    List<Map<String, Object>> before = attributes(others);
    Path stale = addOldEntry(entry, HUGE);
    Path abandoned = addOldEntry(entry, HUGE);
    abandoned = Files.move(abandoned, Path.of(abandoned + ".Ab12Cd.partial"));

    assertMissThenHit(1, Nvrtc.answering(1), options());

    assertEquals(before, attributes(others));
    assertFalse(Files.exists(stale) || Files.exists(abandoned), "its own files are evicted");
    assertHit(42, SOURCE, options());
  }

  @Test
  void aLinkInAnEntrysPlaceIsNeitherFollowedNorReplaced() throws Exception {
    scenario("linkTheEntry").succeeds();
  }

  void linkTheEntry() throws Exception {
    assertMiss(42, SOURCE, options());
    Path entry = onlyEntry();
    Path kept = Files.move(entry, work.resolve("kept"));
    List<Path> both = List.of(kept, Files.createSymbolicLink(entry, kept));
    List<Map<String, Object>> before = attributes(both);
    assertMiss(42, SOURCE, options());
    assertEquals(before, attributes(both));
  }

  @Test
  void foldersKeepTheirPermissionsAndALinkedOneIsNotUsed() throws Exception {
    scenario("useFoldersThatExist").succeeds();
  }

  void useFoldersThatExist() throws Exception {
    assertMiss(42, SOURCE, options());
    Path folder = onlyEntry().getParent();
    for (String mode : List.of("rwxr-xr-x", "rwxrwxrwx", "rwx------")) {
      for (Path path : List.of(cache(), folder)) {
        Files.setPosixFilePermissions(path, PosixFilePermissions.fromString(mode));
      }
      assertMiss(1, "// " + mode + "\n" + Nvrtc.answering(1), options());
      for (Path path : List.of(cache(), folder)) {
        assertEquals(mode, PosixFilePermissions.toString(Files.getPosixFilePermissions(path)));
      }
    }
    Path elsewhere = Files.move(folder, work.resolve("elsewhere"));
    Files.createSymbolicLink(folder, elsewhere);
    List<Path> before = filesIn(elsewhere);
    assertMiss(2, Nvrtc.answering(2), options());
    assertEquals(before, filesIn(elsewhere));
    assertTrue(Files.isSymbolicLink(folder));
  }

  private static List<Map<String, Object>> attributes(List<Path> paths) throws IOException {
    List<Map<String, Object>> all = new ArrayList<>();
    for (Path path : paths) {
      all.add(
          Files.readAttributes(
              path, "unix:ino,mode,size,lastModifiedTime", LinkOption.NOFOLLOW_LINKS));
    }
    return all;
  }
}
