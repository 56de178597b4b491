package com.ibm.cuda.contract;

import static com.ibm.cuda.contract.Fixtures.MIB;
import static com.ibm.cuda.contract.Fixtures.firstInt;
import static com.ibm.cuda.support.CudaAssertions.assertCode;
import static com.ibm.cuda.support.CudaAssertions.assertEventuallyAfterGc;
import static com.ibm.cuda.support.CudaAssertions.assertMentions;
import static java.util.stream.Collectors.toList;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import com.ibm.cuda.Cuda;
import com.ibm.cuda.CudaBuffer;
import com.ibm.cuda.CudaError;
import com.ibm.cuda.CudaEvent;
import com.ibm.cuda.CudaException;
import com.ibm.cuda.CudaGraph;
import com.ibm.cuda.CudaKernel;
import com.ibm.cuda.CudaLinker;
import com.ibm.cuda.CudaStream;
import com.ibm.cuda.support.DeviceTest;
import com.ibm.cuda.support.Emulator;
import com.ibm.cuda.support.Kernels;
import com.ibm.cuda.support.OwnJvm;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.logging.Level;
import java.util.logging.Logger;
import java.util.logging.SimpleFormatter;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** What the library says about objects that were dropped unclosed, and when memory runs out. */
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
  @OwnJvm(emulator = true)
  void everyKindIsLoggedOnceUnlessClosed() throws Exception {
    captureWarnings();
    CudaStream stream = stream();
    CudaBuffer target = buffer(4);
    Map<String, Callable<AutoCloseable>> kinds = new LinkedHashMap<>();
    kinds.put("CudaStream", () -> new CudaStream(device));
    kinds.put("CudaEvent", () -> new CudaEvent(device));
    kinds.put("CudaGraph", () -> stream.record(() -> target.fillInt(1, 1)));
    kinds.put("CudaModule", () -> Kernels.load(device, "contract"));
    kinds.put("CudaLinker", () -> new CudaLinker(device));
    kinds.put("CudaBatch", stream::batch);
    for (Map.Entry<String, Callable<AutoCloseable>> kind : kinds.entrySet()) {
      warnings.clear();
      kind.getValue().call().close();
      kind.getValue().call();
      awaitWarnings(1);
      assertMentions(warnings.get(0), "A " + kind.getKey(), "was dropped without close()");
    }
  }

  @Test
  @OwnJvm(emulator = true)
  void droppedGraphsAreReleasedWithTheirPinnedMemory() throws Exception {
    captureWarnings();
    CudaStream stream = stream();
    CudaBuffer target = buffer(MIB);
    Callable<List<Long>> live =
        () ->
            Stream.of("pinnedBytes", "graphExecs", "graphs").map(Emulator::live).collect(toList());
    // What the library keeps for itself after a first use is no leak.
    recordUpload(stream, target).close();
    assertEventuallyAfterGc("the pinned buffer is freed", () -> Emulator.live("pinnedBytes") < MIB);
    List<Long> before = live.call();
    for (int i = 0; i < 3; i++) {
      recordUpload(stream, target);
    }
    awaitWarnings(3);
    assertEventuallyAfterGc("all is released", () -> live.call().equals(before));
    stream.synchronize();
  }

  /** Records and runs an upload from pinned memory that only the graph refers to. */
  private static CudaGraph recordUpload(CudaStream stream, CudaBuffer target) throws CudaException {
    ByteBuffer pinned = Cuda.allocatePinnedHostBuffer(MIB);
    CudaGraph graph = stream.record(() -> target.copyFromAsync(pinned, stream));
    graph.launch(stream);
    return graph;
  }

  @Test
  @OwnJvm(emulator = true)
  void droppedBuffersModulesAndStreamsStay() throws Exception {
    captureWarnings();
    dropUnclosed(MIB);
    Kernels.load(device, "contract");
    assertEquals(0, new CudaStream(device).getPriority());
    Callable<List<Long>> live =
        () -> Stream.of("deviceBytes", "modules", "streams").map(Emulator::live).collect(toList());
    List<Long> before = live.call();
    awaitWarnings(3);
    assertEquals(before, live.call());
  }

  @Test
  @OwnJvm(emulator = true)
  void aModuleIsNotLoggedWhileItsPartsAreReachable() throws Exception {
    captureWarnings();
    List<Object> parts = new ArrayList<>();
    parts.add(new CudaKernel(Kernels.load(device, "contract"), "store"));
    parts.add(Kernels.load(device, "contract").getFunction("store"));
    parts.add(Kernels.load(device, "contract").getGlobal("counter"));
    parts.add(Kernels.load(device, "contract").getGlobal("counter").asBuffer());
    dropUnclosed(MIB);
    awaitWarnings(1);
    assertMentions(warnings.get(0), "A CudaBuffer");
    int modules = parts.size();
    parts.clear();
    awaitWarnings(1 + modules);
    warnings.subList(1, 1 + modules).forEach(warning -> assertMentions(warning, "A CudaModule"));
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
