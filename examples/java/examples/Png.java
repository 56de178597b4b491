package examples;

import static java.nio.charset.StandardCharsets.US_ASCII;

import java.io.ByteArrayOutputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.zip.CRC32;
import java.util.zip.DeflaterOutputStream;

/** Writes a PNG file with java.base alone, so that the examples run on a minimal runtime. */
final class Png {
  private static final long SIGNATURE = 0x89504E470D0A1A0AL;
  private static final byte BITS_PER_CHANNEL = 8;
  private static final byte TRUE_COLOUR = 2;
  private static final int NO_FILTER = 0;

  private Png() {}

  /** Writes rows of 0xRRGGBB pixels, top row first. */
  static void write(Path file, int[] pixels, int width) throws IOException {
    ByteBuffer header = ByteBuffer.allocate(13);
    header.putInt(width).putInt(pixels.length / width).put(BITS_PER_CHANNEL).put(TRUE_COLOUR);
    try (DataOutputStream out = new DataOutputStream(Files.newOutputStream(file))) {
      out.writeLong(SIGNATURE);
      writeChunk(out, "IHDR", header.array());
      writeChunk(out, "IDAT", compress(pixels, width));
      writeChunk(out, "IEND", new byte[0]);
    }
  }

  private static byte[] compress(int[] pixels, int width) throws IOException {
    ByteBuffer rows = ByteBuffer.allocate(3 * pixels.length + pixels.length / width);
    for (int i = 0; i < pixels.length; i++) {
      if (i % width == 0) {
        rows.put((byte) NO_FILTER);
      }
      rows.put((byte) (pixels[i] >> 16)).putShort((short) pixels[i]);
    }
    ByteArrayOutputStream compressed = new ByteArrayOutputStream();
    try (OutputStream out = new DeflaterOutputStream(compressed)) {
      out.write(rows.array());
    }
    return compressed.toByteArray();
  }

  private static void writeChunk(DataOutputStream out, String type, byte[] data)
      throws IOException {
    CRC32 checksum = new CRC32();
    checksum.update(type.getBytes(US_ASCII));
    checksum.update(data);
    out.writeInt(data.length);
    out.writeBytes(type);
    out.write(data);
    out.writeInt((int) checksum.getValue());
  }
}
