package com.ibm.cuda.extensions;

import static com.ibm.cuda.support.CudaAssertions.assertCode;
import static com.ibm.cuda.support.CudaAssertions.assertEventuallyAfterGc;
import static com.ibm.cuda.support.CudaAssertions.assertMentions;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import com.ibm.cuda.CudaBuffer;
import com.ibm.cuda.CudaError;
import com.ibm.cuda.CudaException;
import com.ibm.cuda.CudaGraph;
import com.ibm.cuda.CudaStream;
import com.ibm.cuda.support.Backend;
import com.ibm.cuda.support.Emulator;
import com.ibm.cuda.support.Jvm;
import com.ibm.cuda.support.NeedsEmulator;
import com.ibm.cuda.support.OtherLibrary;
import com.ibm.cuda.support.OwnJvm;
import java.lang.reflect.Method;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.logging.Logger;
import java.util.logging.SimpleFormatter;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.function.Executable;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** When a stream's memory goes back to the device, and what works on a device without pools. */
class StreamMemoryLifeTest extends StreamMemoryFixture {
  private static final String SMALL_DEVICE = "MEMORY=" + 64 * MIB;

  /** A small device has room for one block of this size. */
  private static final int MOST = 40 * MIB;

  private boolean holdsABlock() throws CudaException {
    device.synchronize();
    return device.getTotalMemory() - device.getFreeMemory() >= MOST;
  }

  @Test
  @OwnJvm(settings = SMALL_DEVICE)
  void unusedMemoryCountsAsFree() throws CudaException {
    CudaBuffer memory = stream().allocate(MOST);
    assertTrue(holdsABlock());
    memory.close();
    assertFalse(holdsABlock());
    assertEquals(0, Emulator.live("poolAllocations"));
  }

  @Test
  @OwnJvm(settings = SMALL_DEVICE)
  void unusedMemoryServesAnyAllocation() throws CudaException {
    CudaStream one = nonBlockingStream();
    CudaStream two = nonBlockingStream();
    for (CudaStream owner : Arrays.asList(one, null, two, one, null)) {
      try (CudaBuffer block = owner == null ? new CudaBuffer(device, MOST) : owner.allocate(MOST)) {
        assertCode(CudaError.MemoryAllocation, () -> two.allocate(MOST));
        assertCode(CudaError.MemoryAllocation, () -> buffer(MOST));
        block.fillInt(3, 1);
        assertEquals(3, first(block.slice(0, 4)));
      }
      device.synchronize();
    }
  }

  @Test
  @OwnJvm(settings = SMALL_DEVICE)
  void aGraphFreesWhatWasClosedInItsRecording() throws CudaException {
    CudaStream owner = nonBlockingStream();
    CudaGraph.Recording body =
        () -> {
          try (CudaBuffer temporary = owner.allocate(MOST)) {
            temporary.fillInt(1, 1);
          }
        };
    try (CudaGraph graph = owner.record(body)) {
      assertTrue(holdsABlock());
      graph.launch(nonBlockingStream());
    }
    assertFalse(holdsABlock());

    CudaGraph.Recording failing =
        () -> {
          body.run();
          throw new CudaException(CudaError.InvalidValue);
        };
    assertCode(CudaError.InvalidValue, () -> owner.record(failing));
    assertFalse(holdsABlock());
  }

  @Test
  @OwnJvm(options = OtherLibrary.JVM_OPTION)
  void afterAResetOldMemoryThrowsAndClosingReleasesIt() throws Exception {
    OtherLibrary other = OtherLibrary.load();
    CudaBuffer old = stream().allocate(MOST);
    old.fillInt(1, 1);
    device.synchronize();
    other.reset();
    CudaStream fresh = stream();
    List<Executable> uses =
        List.of(
            () -> old.copyFrom(new int[1]),
            () -> old.copyTo(new int[1]),
            () -> old.fillInt(0, 1),
            () -> old.fillIntAsync(0, 1, fresh),
            old::getAddress);
    for (Executable use : uses) {
      assertMentions(assertThrows(Exception.class, use), "reset");
    }
    CudaBuffer word = zero(fresh);
    old.close();
    assertEquals(0, first(word));
    word.close();
    if (Backend.isEmulator()) {
      assertFalse(holdsABlock());
      assertEquals(0, Emulator.live("poolAllocations"));
      assertEquals(0, Emulator.staleUses());
    }
  }

  @Test
  @OwnJvm(emulator = true)
  void droppedMemoryIsReportedUnlessClosedOrStillViewed() throws Exception {
    List<String> reports = new CopyOnWriteArrayList<>();
    Logger logger = Logger.getLogger("com.ibm.cuda");
    logger.setFilter(record -> !reports.add(new SimpleFormatter().format(record)));
    CudaStream owner = stream();
    owner.allocate(1111).close();
    CudaBuffer view = owner.allocate(2222).on(owner);
    assertEquals(3333, owner.allocate(3333).getLength());
    assertEventuallyAfterGc("it is reported", () -> !reports.isEmpty());
    collect();
    logger.setFilter(null);
    assertEquals(1, reports.size(), reports::toString);
    assertMentions(reports.get(0), "CudaBuffer", 3333);
    view.fillInt(5, 1);
    assertEquals(5, first(view));
  }

  @ParameterizedTest
  @NeedsEmulator
  @Tag("slow")
  @ValueSource(
      classes = {StreamMemoryTest.class, StreamMemoryMoveTest.class, StreamMemoryGraphTest.class})
  void allIsTheSameWithoutPools(Class<?> tests) throws Exception {
    assertMentions(
        Jvm.method(StreamMemoryLifeTest.class, "runEveryTestOf", tests.getName())
            .onEmulator("POOLS=0")
            .succeeds(),
        "passed");
  }

  static void runEveryTestOf(String name) throws Exception {
    Class<? extends StreamMemoryFixture> tests =
        Class.forName(name).asSubclass(StreamMemoryFixture.class);
    for (Method method : tests.getDeclaredMethods()) {
      if (method.isAnnotationPresent(Test.class)) {
        tests.getDeclaredConstructor().newInstance().runAlone(method);
        System.out.println("passed " + method.getName());
      }
    }
    assertEquals(0, Emulator.calls("cuMemAllocFromPoolAsync"));
  }
}
