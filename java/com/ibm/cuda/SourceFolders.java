package com.ibm.cuda;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.FileNotFoundException;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.net.URL;
import java.net.URLConnection;
import java.net.URLDecoder;
import java.net.URLEncoder;
import java.nio.file.FileSystems;
import java.nio.file.Files;
import java.nio.file.InvalidPathException;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;

/**
 * The folders of one compilation that only Java can read, such as those in a jar. The native
 * library asks it for the headers that a source includes.
 */
final class SourceFolders {
  /** One byte more than the native library takes, so that it refuses a file that was cut off. */
  private static final int MOST_BYTES = (64 << 20) + 1;

  private interface Folder {
    /** Returns null if there is no file at that relative path. */
    byte[] read(String path) throws IOException;
  }

  private final List<String> names = new ArrayList<>();
  private final List<Folder> folders = new ArrayList<>();

  /** Whether the source is in the first folder. The native library reads it. */
  boolean hasSource;

  static SourceFolders beside(Path file) {
    SourceFolders result = new SourceFolders();
    if (!isOnDisk(file)) {
      result.add(file.toAbsolutePath().getParent());
      result.hasSource = true;
    }
    return result;
  }

  static SourceFolders beside(URL file) {
    SourceFolders result = new SourceFolders();
    String name = file.toString();
    result.names.add(name.substring(0, name.lastIndexOf('/') + 1));
    result.folders.add(path -> readBeside(file, path));
    result.hasSource = true;
    return result;
  }

  /** Returns the name for NVRTC of a folder, and keeps it if NVRTC cannot read it. */
  String add(Path folder) {
    String name = nameOf(folder);
    if (!isOnDisk(folder)) {
      names.add(name);
      folders.add(path -> readIn(folder, path));
    }
    return name;
  }

  boolean isEmpty() {
    return folders.isEmpty();
  }

  static String nameOf(Path path) {
    return isOnDisk(path) ? path.toString() : path.toUri().toString();
  }

  private static boolean isOnDisk(Path path) {
    return path.getFileSystem().equals(FileSystems.getDefault());
  }

  /** Returns the file of a {@code file:} URL, whose spaces may be escaped or not. */
  static Path fileOf(URL file) {
    return Path.of(URLDecoder.decode(file.getPath().replace("+", "%2B"), UTF_8));
  }

  static byte[] read(URL file) throws IOException {
    URLConnection connection = file.openConnection();
    // A cached jar stays open, and keeps its old contents once it has been replaced.
    connection.setUseCaches(false);
    return read(connection.getInputStream());
  }

  private static byte[] read(InputStream input) throws IOException {
    try (input) {
      return input.readNBytes(MOST_BYTES);
    }
  }

  /** The native library calls this. It returns null if there is no such file. */
  byte[] read(int folder, String path) {
    try {
      return folders.get(folder).read(path);
    } catch (FileNotFoundException | NoSuchFileException | InvalidPathException absent) {
      return null;
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** The native library calls this. */
  String[] names() {
    return names.toArray(new String[0]);
  }

  private static byte[] readIn(Path folder, String path) throws IOException {
    Path file = folder.resolve(path).normalize();
    return Files.isRegularFile(file) ? read(Files.newInputStream(file)) : null;
  }

  /** A URI would lose the URL's handler, and cannot resolve a path within a jar. */
  @SuppressWarnings("deprecation")
  private static byte[] readBeside(URL file, String path) throws IOException {
    String escaped = URLEncoder.encode(path, UTF_8).replace("+", "%20").replace("%2F", "/");
    return read(new URL(file, escaped));
  }
}
