package bench;

import static java.nio.charset.StandardCharsets.US_ASCII;

import java.io.IOException;
import java.io.InputStream;

/** The benchmarks' kernels, by the file in bench/kernels that holds them. */
enum Ptx {
  LAUNCH("/bench_launch.ptx"),
  SAXPY("/bench_saxpy.ptx"),
  SPIN("/bench_spin.ptx");

  private final String resource;

  Ptx(String resource) {
    this.resource = resource;
  }

  String text() throws IOException {
    try (InputStream input = Ptx.class.getResourceAsStream(resource)) {
      if (input == null) {
        throw new IOException(resource + " is not on the class path");
      }
      return new String(input.readAllBytes(), US_ASCII);
    }
  }

  /** The text with the final NUL that the driver expects. */
  byte[] image() throws IOException {
    return text().concat("\0").getBytes(US_ASCII);
  }
}
