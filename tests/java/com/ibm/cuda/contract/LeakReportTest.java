package com.ibm.cuda.contract;

import static com.ibm.cuda.contract.Fixtures.MIB;
import static com.ibm.cuda.contract.Fixtures.firstInt;
import static com.ibm.cuda.support.CudaAssertions.assertCode;
import static com.ibm.cuda.support.CudaAssertions.assertEventuallyAfterGc;
import static com.ibm.cuda.support.CudaAssertions.assertMentions;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import com.ibm.cuda.CudaBuffer;
import com.ibm.cuda.CudaError;
import com.ibm.cuda.CudaException;
import com.ibm.cuda.support.DeviceTest;
import com.ibm.cuda.support.OwnJvm;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.logging.Level;
import java.util.logging.Logger;
import java.util.logging.SimpleFormatter;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** What the library says about buffers that were dropped unclosed, and when memory runs out. */
@Tag("emulator")
class LeakReportTest extends DeviceTest {
  private final Logger logger = Logger.getLogger("com.ibm.cuda");
  private final List<String> warnings = new CopyOnWriteArrayList<>();

  private void captureWarnings() {
    logger.setFilter(
        record -> {
          if (record.getLevel().equals(Level.WARNING)) {
            warnings.add(new SimpleFormatter().format(record));
          }
          return false;
        });
  }

  private void dropUnclosed(long size) throws CudaException {
    assertEquals(size, new CudaBuffer(device, size).getLength());
  }

  private void awaitWarnings(int count) throws Exception {
    assertEventuallyAfterGc(count + " warning(s)", () -> warnings.size() >= count);
    System.gc();
    Thread.sleep(100);
    assertEquals(count, warnings.size(), warnings::toString);
  }

  /** Asserts that a text gives a size of whole mebibytes in that unit or in bytes. */
  private static void assertMentionsSize(String text, long mebibytes) {
    assertTrue(
        Pattern.compile("\\b(" + mebibytes * MIB + "\\b|" + mebibytes + "(\\.0+)? MiB)")
            .matcher(text)
            .find(),
        mebibytes + " MiB is missing from: " + text);
  }

  @Test
  @OwnJvm(emulator = true)
  void collectedBufferIsLoggedOnceUnlessClosedOrStillViewed() throws Exception {
    captureWarnings();
    new CudaBuffer(device, MIB).close();
    CudaBuffer view = new CudaBuffer(device, 2 * MIB).atOffset(4);
    assertEquals(4, buffer(8).atOffset(4).getLength());
    dropUnclosed(3 * MIB);
    awaitWarnings(1);
    assertMentionsSize(warnings.get(0), 3);
    assertMentions(warnings.get(0), "ferrocuda.traceAllocations");
    assertFalse(warnings.get(0).contains("dropUnclosed"));
    view.fillInt(5, 1);
    assertEquals(5, firstInt(view));
  }

  @Test
  @OwnJvm(emulator = true, options = "-Dferrocuda.traceAllocations=true")
  void debugPropertyAddsWhereItWasAllocated() throws Exception {
    captureWarnings();
    dropUnclosed(MIB);
    awaitWarnings(1);
    assertMentions(warnings.get(0), "dropUnclosed");
  }

  @Test
  @OwnJvm(settings = "MEMORY=" + 256 * MIB)
  void outOfMemorySaysWhatWasAskedForFreeLiveAndDropped() throws Exception {
    captureWarnings();
    buffer(128 * MIB);
    dropUnclosed(32 * MIB);
    buffer(8 * MIB).close();
    awaitWarnings(1);
    String message = assertCode(CudaError.MemoryAllocation, () -> buffer(200 * MIB)).getMessage();
    assertMentionsSize(message, 200);
    assertMentionsSize(message, 96);
    assertMentionsSize(message, 32);
    assertMentionsSize(message, 128 + 32);
    assertEquals(96 * MIB, buffer(96 * MIB).getLength());
  }
}
