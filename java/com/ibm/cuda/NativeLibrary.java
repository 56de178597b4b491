package com.ibm.cuda;

import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermission;
import java.nio.file.attribute.PosixFilePermissions;
import java.security.AccessController;
import java.security.PrivilegedAction;
import java.security.PrivilegedActionException;
import java.security.PrivilegedExceptionAction;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ThreadLocalRandom;

/**
 * Unpacks native code from the jar: the Rust library, which is loaded once for each class loader,
 * and the program that runs NVRTC.
 */
final class NativeLibrary {
  private static final String FILE = "libferrocuda.so";
  private static final String COMPILER = "ferrocuda-nvrtc";
  private static final int WRITABLE_BY_OTHERS = 0b000_010_010;
  private static final int STICKY = 0b1_000_000_000;
  private static final Set<PosixFilePermission> PRIVATE =
      PosixFilePermissions.fromString("rwx------");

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

  /** Refuses a source or an image that is too large before it has been read into the heap. */
  static void checkSize(long bytes, boolean isSource) throws CudaException {
    if (isLoaded()) {
      Native.moduleCheckSize(bytes, isSource);
    }
  }

  private static String load() {
    String system = System.getProperty("os.name");
    if (!system.equals("Linux") || !List.of("x86_64", "aarch64").contains(processor())) {
      return String.format(
          "ferrocuda does not support %s on %s; it runs on Linux x86-64 and Linux aarch64",
          system, System.getProperty("os.arch"));
    }
    try {
      delete(unpack(FILE));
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
    } catch (IOException | IllegalStateException e) {
      return warn("ferrocuda could not load its native library. " + e.getMessage());
    }
  }

  /**
   * Called by Rust, which starts the program and then deletes it and its folder. The path is in the
   * bytes that the system knows it by.
   */
  static byte[] unpackCompiler() throws CudaException {
    try {
      return AccessController.doPrivileged(
          new PrivilegedExceptionAction<byte[]>() {
            @Override
            public byte[] run() throws IOException {
              String encoding = System.getProperty("sun.jnu.encoding", "UTF-8");
              return unpack(COMPILER).toString().getBytes(encoding);
            }
          });
    } catch (PrivilegedActionException e) {
      String message = "ferrocuda could not unpack its compiler. " + e.getCause().getMessage();
      throw new CudaException(CudaError.OperatingSystem, message, false);
    }
  }

  private static String processor() {
    String name = System.getProperty("os.arch");
    return name.equals("amd64") ? "x86_64" : name;
  }

  /** Copies a file into a new private folder, in the first place where its code can run. */
  private static Path unpack(String name) throws IOException {
    String resource = String.join("", "linux-", processor(), "/", name);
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
      InputStream content = NativeLibrary.class.getResourceAsStream(resource);
      if (content == null) {
        throw new IOException("This ferrocuda jar was built without " + resource);
      }
      try (content) {
        return unpackIn(Path.of(place).toRealPath(), chosen != null, name, content);
      } catch (IllegalCallerException | IllegalStateException e) {
        // The JVM or the library has refused, and would in any other folder.
        throw e;
      } catch (IOException | RuntimeException | UnsatisfiedLinkError e) {
        problems.add(place + ": " + e);
      }
    }
    throw new IOException(
        "It needs a folder that is writable and not mounted noexec; name one in the system"
            + " property ferrocuda.tmpdir. Tried "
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

  private static Path unpackIn(Path place, boolean trusted, String name, InputStream content)
      throws IOException {
    // Creation fails if the name exists, so it need not be secret, and SecureRandom starts slowly.
    String unique = "ferrocuda-".concat(Long.toHexString(ThreadLocalRandom.current().nextLong()));
    Path folder =
        Files.createDirectory(place.resolve(unique), PosixFilePermissions.asFileAttribute(PRIVATE));
    Path file = folder.resolve(name);
    try {
      if (!trusted) {
        requireUnswappable(folder);
      }
      Files.copy(content, file);
      if (name.equals(FILE)) {
        System.load(file.toString());
      } else if (!Files.isExecutable(Files.setPosixFilePermissions(file, PRIVATE))) {
        throw new IOException("no program can run from " + place);
      }
      return file;
    } catch (IOException | RuntimeException | Error e) {
      delete(file);
      throw e;
    }
  }

  private static void delete(Path unpacked) throws IOException {
    Files.deleteIfExists(unpacked);
    Files.delete(unpacked.getParent());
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
