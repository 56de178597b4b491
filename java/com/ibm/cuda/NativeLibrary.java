package com.ibm.cuda;

import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.security.AccessController;
import java.security.PrivilegedAction;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.ThreadLocalRandom;

/** Unpacks the Rust library from the jar and loads it, once for each class loader. */
final class NativeLibrary {
  private static final String FILE = "libferrocuda.so";
  private static final int WRITABLE_BY_OTHERS = 0b000_010_010;
  private static final int STICKY = 0b1_000_000_000;

  /** Why the library is not loaded, or null. */
  static final String FAILURE =
      AccessController.doPrivileged(
          new PrivilegedAction<String>() {
            @Override
            public String run() {
              return load();
            }
          });

  private NativeLibrary() {}

  static boolean isLoaded() {
    return FAILURE == null;
  }

  static void require() throws CudaException {
    if (FAILURE != null) {
      throw new CudaException(CudaError.NoDevice, FAILURE, false);
    }
  }

  private static String load() {
    String system = System.getProperty("os.name");
    String processor = System.getProperty("os.arch");
    String folder = processor.equals("amd64") ? "x86_64" : processor;
    if (!system.equals("Linux") || !(folder.equals("x86_64") || folder.equals("aarch64"))) {
      return String.format(
          "ferrocuda does not support %s on %s; it runs on Linux x86-64 and Linux aarch64",
          system, processor);
    }
    String resource = String.join("", "linux-", folder, "/", FILE);
    List<String> problems = new ArrayList<>();
    String chosen = System.getProperty("ferrocuda.tmpdir");
    String[] usual = {
      System.getProperty("java.io.tmpdir"),
      System.getenv("XDG_RUNTIME_DIR"),
      "/dev/shm",
      System.getProperty("user.home")
    };
    for (String place : chosen == null ? usual : new String[] {chosen}) {
      if (place == null) {
        continue;
      }
      try (InputStream library = NativeLibrary.class.getResourceAsStream(resource)) {
        if (library == null) {
          return warn("this ferrocuda jar was built without " + resource);
        }
        unpackAndLoad(library, Path.of(place).toRealPath(), chosen != null);
        String driver = System.getProperty("ferrocuda.driver");
        if (driver != null) {
          Native.useDriver(driver);
        }
        if (!Settings.queue()) {
          Native.turnQueueOff();
        }
        return null;
      } catch (IllegalCallerException e) {
        return warn(nativeAccessDenied());
      } catch (IOException | RuntimeException | UnsatisfiedLinkError e) {
        problems.add(place + ": " + e);
      }
    }
    return warn(
        "ferrocuda could not load its native library. It needs a folder that is writable and not"
            + " mounted noexec; name one in the system property ferrocuda.tmpdir. Tried "
            + String.join("; ", problems));
  }

  private static String nativeAccessDenied() {
    Module module = NativeLibrary.class.getModule();
    return "ferrocuda may not load its native library, because this JVM denies it native access"
        + " (--illegal-native-access=deny). Start java with --enable-native-access="
        + (module.isNamed() ? module.getName() : "ALL-UNNAMED");
  }

  /** A program that only counts devices would otherwise fall back to the CPU without a word. */
  private static String warn(String failure) {
    Settings.logger().log(System.Logger.Level.WARNING, failure);
    return failure;
  }

  private static void unpackAndLoad(InputStream library, Path place, boolean trusted)
      throws IOException {
    // Creation fails if the name exists, so it need not be secret, and SecureRandom starts slowly.
    String name = "ferrocuda-".concat(Long.toHexString(ThreadLocalRandom.current().nextLong()));
    Path folder =
        Files.createDirectory(
            place.resolve(name),
            PosixFilePermissions.asFileAttribute(PosixFilePermissions.fromString("rwx------")));
    Path file = folder.resolve(FILE);
    try {
      if (!trusted) {
        requireUnswappable(folder);
      }
      Files.copy(library, file);
      System.load(file.toString());
    } finally {
      Files.deleteIfExists(file);
      Files.delete(folder);
    }
  }

  /** Refuses a folder that another user could move aside and replace. */
  private static void requireUnswappable(Path folder) throws IOException {
    // In a user namespace, the system's folders belong to an id other than 0.
    List<Object> owners =
        List.of(
            0,
            Files.getAttribute(folder, "unix:uid"),
            Files.getAttribute(folder.getRoot(), "unix:uid"));
    for (Path above = folder.getParent(); above != null; above = above.getParent()) {
      int mode = (Integer) Files.getAttribute(above, "unix:mode");
      boolean open = (mode & WRITABLE_BY_OTHERS) != 0 && (mode & STICKY) == 0;
      if (open || !owners.contains(Files.getAttribute(above, "unix:uid"))) {
        throw new IOException("another user could replace files in " + above);
      }
    }
  }
}
