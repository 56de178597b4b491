package com.ibm.cuda.robustness;

import static com.ibm.cuda.support.CudaAssertions.assertEventuallyAfterGc;
import static org.junit.jupiter.api.Assertions.assertTrue;

import com.ibm.cuda.support.Backend;
import com.ibm.cuda.support.Jvm;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

/**
 * Runs {@link StressRound} and looks for leaks. {@code -Dferrocuda.test.stressSeconds=N} sets the
 * length and {@code -Dferrocuda.test.stressSeed=N} the seed.
 */
@Tag("slow")
class StressTest {
  private static final Duration LENGTH =
      Duration.ofSeconds(Long.getLong("ferrocuda.test.stressSeconds", 2));
  private static final long SEED = Long.getLong("ferrocuda.test.stressSeed", 1);
  private static final Duration SHORT = Duration.ofMillis(700);
  private static final int MOST_EXTRA_ROUNDS = 8;
  private static final long MIB = 1 << 20;

  /**
   * How far the library's pools may grow at all: staging memory with its streams and events, and
   * worker threads. Nothing else may grow.
   */
  private static final Map<String, Long> POOLS =
      Map.of(
          "pinnedBytes",
          128 * MIB,
          "addressRanges",
          64L,
          "streams",
          64L,
          "events",
          256L,
          "threads",
          48L);

  /** A real driver keeps pools too, for code, graphs and channels, which no call empties. */
  private static final Map<String, Long> DRIVER_POOLS =
      Map.of("deviceBytes", 512 * MIB, "sharedMappingBytes", 512 * MIB);

  @Test
  @Timeout(value = 1, unit = TimeUnit.DAYS) // The JVM's own time limit follows the length.
  void sixteenThreadsGetRightBytesAndLeaveNothingBehind() throws Exception {
    System.out.print(
        Jvm.method(StressTest.class, "stress")
            // Without these the JVM starts threads of its own as it goes.
            .options("-XX:+UseSerialGC", "-XX:-UseDynamicNumberOfCompilerThreads")
            .timeLimit(LENGTH.plusSeconds(100))
            .succeeds());
  }

  /**
   * The pools fill only as far as the threads' timing has asked of them, so no warm-up is sure to
   * have filled them. They may therefore grow within their bounds, but then a further round must
   * end exactly where it began, which no round with a leak does.
   */
  static void stress() throws Exception {
    Map<String, Long> bounds = new HashMap<>(POOLS);
    if (Backend.isGpu()) {
      bounds.putAll(DRIVER_POOLS);
    }
    new StressRound(~SEED).run(SHORT);
    Map<String, Long> start = settledUsage();
    System.out.println("Stress, seed " + SEED + ": " + new StressRound(SEED).run(LENGTH));

    Map<String, Long> before = start;
    for (int extra = 1; ; extra++) {
      Map<String, Long> now = settledUsage();
      String report = "from " + start + " to " + now;
      Usage.growth(start, now)
          .forEach(
              (kind, more) ->
                  assertTrue(more <= bounds.getOrDefault(kind, 0L), kind + " grew, " + report));
      Map<String, Long> growth = Usage.growth(before, now);
      if (growth.isEmpty()) {
        System.out.println("Usage went " + report);
        return;
      }
      assertTrue(
          extra <= MOST_EXTRA_ROUNDS, "every round leaks, the last " + growth + ", " + report);
      before = now;
      new StressRound(SEED + extra).run(SHORT);
    }
  }

  /** Measures once the collector and the cleaners have nothing more to release. */
  private static Map<String, Long> settledUsage() throws Exception {
    Deque<Map<String, Long>> readings = new ArrayDeque<>();
    assertEventuallyAfterGc(
        "usage settles",
        () -> {
          Thread.sleep(60);
          Map<String, Long> usage = Backend.isGpu() ? Usage.ofGpu() : Usage.ofEmulator();
          usage.put("jniGlobalReferences", Usage.jniGlobalReferences());
          usage.put("threads", Usage.threads());
          readings.push(usage);
          return readings.stream().limit(3).filter(usage::equals).count() == 3;
        });
    return readings.peek();
  }
}
