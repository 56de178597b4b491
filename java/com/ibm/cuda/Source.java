package com.ibm.cuda;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.URL;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Objects;

/** CUDA C++ that has been read, with the places where only Java can find its headers. */
final class Source {
  /** Makes something of a source. */
  interface Compilation<T> {
    T apply(Source source) throws CudaException;
  }

  final byte[] text;
  final String name;
  final SourceFolders folders;

  private Source(byte[] text, String name, SourceFolders folders) {
    this.text = text;
    this.name = name;
    this.folders = folders;
  }

  static Source of(String text) {
    return new Source(text.getBytes(StandardCharsets.UTF_8), "source.cu", new SourceFolders());
  }

  static Source of(Path file) throws CudaException, IOException {
    NativeLibrary.checkSize(Files.size(file), true);
    return new Source(
        Files.readAllBytes(file), SourceFolders.nameOf(file), SourceFolders.beside(file));
  }

  static Source of(URL url) throws CudaException, IOException {
    Objects.requireNonNull(
        url, "source is null, as from getResource when there is no such resource");
    if (url.getProtocol().equals("file")) {
      return of(SourceFolders.fileOf(url));
    }
    return new Source(SourceFolders.read(url), url.toString(), SourceFolders.beside(url));
  }

  /** Reports a header that cannot be read as the source itself would have been. */
  <T> T compile(Compilation<T> compilation) throws CudaException, IOException {
    try {
      return compilation.apply(this);
    } catch (UncheckedIOException e) {
      throw e.getCause();
    }
  }
}
