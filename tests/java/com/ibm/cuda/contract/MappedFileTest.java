package com.ibm.cuda.contract;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;

import com.ibm.cuda.CudaBuffer;
import com.ibm.cuda.support.DeviceTest;
import com.ibm.cuda.support.Jvm;
import java.io.RandomAccessFile;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.api.function.Executable;
import org.junit.jupiter.api.io.TempDir;

/** Copies with a mapped file that has been shortened, whose lost pages raise SIGBUS if touched. */
@EnabledOnOs(OS.LINUX)
class MappedFileTest extends DeviceTest {
  private static final int PAGE = 64 << 10;

  @Test
  void lostPagesAreRefusedAndTheRestStillWorks(@TempDir Path folder) throws Exception {
    Jvm.method(MappedFileTest.class, "copyShortenedFiles", folder.toString()).succeeds();
  }

  void copyShortenedFiles(String folder) throws Exception {
    for (int size : new int[] {PAGE, 4 * PAGE, 8 << 20}) {
      for (int kept : new int[] {0, size / 2 / PAGE * PAGE, size - PAGE}) {
        copyShortened(Files.createTempFile(Path.of(folder), "mapped", null), size, kept);
      }
    }
  }

  private void copyShortened(Path path, int size, int kept) throws Exception {
    byte[] content = randomBytes(size, kept);
    CudaBuffer buffer = bufferOf(content);
    try (RandomAccessFile file = new RandomAccessFile(path.toFile(), "rw")) {
      file.setLength(size);
      ByteBuffer shared = file.getChannel().map(FileChannel.MapMode.READ_WRITE, 0, size);
      ByteBuffer readOnly = file.getChannel().map(FileChannel.MapMode.READ_ONLY, 0, size);
      ByteBuffer copied = file.getChannel().map(FileChannel.MapMode.PRIVATE, 0, size);
      buffer.copyFrom(shared.duplicate());
      buffer.copyFrom(content);
      file.setLength(kept);

      for (ByteBuffer mapped : List.of(shared, readOnly, copied)) {
        assertRefused(() -> buffer.copyFrom(mapped));
        assertEquals(0, mapped.position());
        assertRefused(() -> buffer.copyFrom(mapped.duplicate().position(size - 1).slice()));
        assertRefused(() -> buffer.copyFrom(mapped.duplicate().limit(kept + 1)));
        assertRefused(() -> buffer.copyFrom(mapped.asIntBuffer()));
        assertRefused(
            () ->
                buffer.copyFrom(
                    mapped.duplicate().order(ByteOrder.LITTLE_ENDIAN).asDoubleBuffer()));
      }
      for (ByteBuffer mapped : List.of(shared, copied)) {
        assertRefused(() -> buffer.copyTo(mapped));
        assertRefused(() -> buffer.copyTo(mapped.asLongBuffer()));
      }
      assertArrayEquals(content, bytesOf(buffer));

      buffer.copyTo(shared.limit(kept));
      assertEquals(ByteBuffer.wrap(content, 0, kept), shared.flip());
    }
  }

  private static void assertRefused(Executable copy) {
    Fixtures.assertRefused(IllegalArgumentException.class, copy, "mapped file");
  }
}
