package com.ibm.cuda.robustness;

import static com.ibm.cuda.support.CudaAssertions.assertMentions;
import static org.junit.jupiter.api.Assertions.assertDoesNotThrow;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertTrue;

import com.ibm.cuda.Cuda;
import com.ibm.cuda.CudaDevice;
import com.ibm.cuda.CudaException;
import com.ibm.cuda.support.Emulator;
import com.ibm.cuda.support.Jvm;
import com.ibm.cuda.support.NeedsEmulator;
import java.nio.IntBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * Fails each driver call of each scenario in turn. Every failure must give a {@code CudaException}
 * or the right result, leave the library usable and, unless a release failed, leak nothing. The
 * exception is fatal only if the driver refused work that had been queued.
 */
@NeedsEmulator
@Tag("slow")
class DriverFailureTest {
  private static final int RAW_OUT_OF_MEMORY = 2;
  private static final int RAW_OPERATING_SYSTEM = 304;
  private static final Pattern RELEASE = Pattern.compile("Free|Destroy|Unload|Unmap|Release");

  /**
   * If a slab cannot be mapped again, the pinned pool takes another and keeps both until it is
   * idle. The test that fills the pool looks for leaks after these.
   */
  private static final Set<String> MAPPING =
      Set.of("cuMemAddressReserve", "cuMemMap", "cuMemSetAccess");

  private final Set<String> failedFunctions = new TreeSet<>();
  private final List<String> leaks = new ArrayList<>();
  private Scenarios.Feature feature;
  private IntBuffer pinned;
  private boolean releaseFailed;

  @ParameterizedTest
  @EnumSource(Scenarios.Feature.class)
  void everyFailureIsSurvived(Scenarios.Feature used) throws Exception {
    System.out.print(
        Jvm.method(DriverFailureTest.class, "sweep", used.name())
            .options("-XX:+UseSerialGC", "-Xmx256m")
            .succeeds());
  }

  /** The sweep's early runs fill the staging pool, so each of its calls needs a new JVM. */
  @ParameterizedTest
  @ValueSource(
      strings = {
        "cuMemCreate",
        "cuMemAddressReserve",
        "cuMemMap",
        "cuMemSetAccess",
        "cuEventCreate",
        "cuStreamCreateWithPriority"
      })
  void aFailureWhileThePoolFillsIsSurvived(String function) throws Exception {
    List<Map<String, Long>> usages = new ArrayList<>();
    String output;
    do {
      output =
          Jvm.method(DriverFailureTest.class, "fillThePool", function, "" + usages.size())
              .succeeds();
      usages.add(
          Pattern.compile("(\\w+)=(\\d+)")
              .matcher(output)
              .results()
              .collect(
                  Collectors.toMap(
                      count -> count.group(1), count -> Long.valueOf(count.group(2)))));
    } while (output.contains(function));

    Map<String, Long> undisturbed = usages.remove(usages.size() - 1);
    assertFalse(usages.isEmpty() || undisturbed.isEmpty(), output);
    usages.forEach(usage -> assertEquals(Map.of(), Usage.growth(undisturbed, usage)));
  }

  void fillThePool(String function, String skip) throws Exception {
    feature = Scenarios.Feature.LARGE_COPIES;
    pinned = Scenarios.allocatePinned();
    String failed = runFailing(function, Integer.parseInt(skip), RAW_OUT_OF_MEMORY);
    runCleanly();
    System.out.println("failed " + failed + ", leaving " + Usage.ofEmulator());
  }

  void sweep(String name) throws Exception {
    feature = Scenarios.Feature.valueOf(name);
    assertEquals(2, Cuda.getDeviceCount());

    // Calls that the library makes once shift the later ones forward, so each place is tried twice.
    int turn = 0;
    while (runFailing(null, turn / 2, RAW_OPERATING_SYSTEM) != null) {
      turn++;
    }
    runCleanly();

    int places = 0;
    for (int code : List.of(RAW_OPERATING_SYSTEM, RAW_OUT_OF_MEMORY)) {
      places = 0;
      // How often a wait polls varies, so one short run does not show that all calls were reached.
      for (int shortRuns = 0; shortRuns < 5; places++) {
        shortRuns = failAndCheck(places, code) ? 0 : shortRuns + 1;
      }
    }
    assertEquals(List.of(), leaks);
    assertMentions(failedFunctions.toString(), feature.witness);
    System.out.println(feature + ": failed each of up to " + places + " calls");
  }

  /** Fails one call and checks what is left. Returns false if the scenario has fewer calls. */
  private boolean failAndCheck(int skip, int code) throws Exception {
    Map<String, Long> before = usageWithoutGarbage();
    String failed = runFailing(null, skip, code);
    if (failed == null) {
      return false;
    }
    String what = "call " + skip + ", " + failed + ", failed with " + code;
    boolean excused = releaseFailed || RELEASE.matcher(failed).find() || MAPPING.contains(failed);
    assertDoesNotThrow(this::runCleanly, "the next run after " + what);
    if (!excused) {
      for (int tries = 0;
          tries < 20 && !Usage.growth(before, Usage.ofEmulator()).isEmpty();
          tries++) {
        System.gc();
        Thread.sleep(tries);
      }
      Usage.growth(before, Usage.ofEmulator())
          .forEach((kind, more) -> leaks.add(what + ": " + more + " " + kind));
    }
    return true;
  }

  /** Garbage that is freed later would hide a leak of the same size. */
  private Map<String, Long> usageWithoutGarbage() throws Exception {
    if (feature == Scenarios.Feature.PINNED_MEMORY) {
      System.gc();
      Thread.sleep(10);
    }
    return Usage.ofEmulator();
  }

  /** Returns the function that was failed, or null if the run made too few calls. */
  private String runFailing(String function, int skip, int code) throws Exception {
    CudaException thrown = null;
    Scenarios scenarios = null;
    Emulator.failCall(function, skip, code);
    try {
      scenarios = newRun();
      feature.use.run(scenarios);
    } catch (CudaException e) {
      thrown = e;
    } catch (RuntimeException | AssertionError e) {
      throw new AssertionError(
          "call " + skip + ", " + Emulator.disarm() + ", failed with " + code, e);
    }
    releaseFailed = scenarios != null && !scenarios.release();
    releaseFailed |= thrown != null && thrown.getMessage().startsWith("closing");
    String failed = Emulator.disarm();
    if (failed == null) {
      assertNull(thrown);
      assertFalse(releaseFailed);
    } else {
      failedFunctions.add(failed);
      boolean lostWork = resetIfWorkWasLost();
      assertFalse(thrown != null && thrown.isFatal() && !lostWork, failed);
      assertFalse(lostWork && thrown == null && !releaseFailed, "nobody was told of " + failed);
      releaseFailed |= lostWork;
    }
    return failed;
  }

  private static boolean resetIfWorkWasLost() {
    boolean lost = false;
    for (int id = 0; id < 2; id++) {
      try {
        new CudaDevice(id).synchronize();
      } catch (CudaException e) {
        assertTrue(e.isFatal());
        assertMentions(e, "which had been queued");
        Emulator.resetDevice(id);
        lost = true;
      }
    }
    return lost;
  }

  private void runCleanly() throws Exception {
    Scenarios scenarios = newRun();
    feature.use.run(scenarios);
    assertTrue(scenarios.release());
  }

  private Scenarios newRun() throws CudaException {
    if (pinned == null) {
      pinned = Scenarios.allocatePinned();
    }
    return new Scenarios(pinned);
  }
}
