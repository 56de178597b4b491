package com.ibm.cuda.extensions;

import static com.ibm.cuda.support.CudaAssertions.assertEventually;
import static java.util.stream.Collectors.toList;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertIterableEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import com.ibm.cuda.CudaException;
import com.ibm.cuda.support.Backend;
import com.ibm.cuda.support.Emulator;
import com.ibm.cuda.support.Jvm;
import com.ibm.cuda.support.NeedsEmulator;
import com.ibm.cuda.support.NeedsQueue;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

/**
 * The queue changes neither a program's bytes nor its exceptions. {@code
 * -Dferrocuda.test.randomSeconds=N} goes on with new seeds for that long, and {@code
 * -Dferrocuda.test.randomSeed=N} gives the first.
 */
class RandomProgramTest extends ExtensionTest {
  private static final int SEEDS_IN_A_JVM = 12;

  @Test
  @Timeout(value = 1, unit = TimeUnit.DAYS)
  void programsSeeTheSameWithTheQueueOnAndOff() throws Exception {
    long end =
        System.nanoTime()
            + TimeUnit.SECONDS.toNanos(Long.getLong("ferrocuda.test.randomSeconds", 0));
    long first = Long.getLong("ferrocuda.test.randomSeed", 1);
    long seed = first;
    do {
      List<String> plain = observe(seed, false);
      assertTrue(plain.size() > 10 * SEEDS_IN_A_JVM, plain::toString);
      assertIterableEquals(plain, observe(seed, true));
      seed += SEEDS_IN_A_JVM;
    } while (System.nanoTime() - end < 0);
    System.out.println("Random programs " + first + " to " + (seed - 1) + " agree.");
  }

  private static List<String> observe(long firstSeed, boolean queue) throws Exception {
    return Jvm.method(RandomProgramTest.class, "print", Long.toString(firstSeed))
        .property("ferrocuda.queue", queue)
        .timeLimit(Duration.ofMinutes(5))
        .succeeds()
        .lines()
        .filter(line -> line.startsWith("seed "))
        .collect(toList());
  }

  void print(String firstSeed) throws CudaException {
    for (int i = 0; i < SEEDS_IN_A_JVM; i++) {
      long seed = Long.parseLong(firstSeed) + i;
      try (RandomProgram program = new RandomProgram(device, seed)) {
        program.run().forEach(line -> System.out.println("seed " + seed + ", " + line));
      } catch (CudaException | RuntimeException | AssertionError e) {
        throw new AssertionError(
            "seed " + seed + " with ferrocuda.queue=" + System.getProperty("ferrocuda.queue"), e);
      }
    }
    if (Backend.isEmulator()) {
      assertEquals(0, Emulator.staleUses());
    }
  }

  @Test
  @NeedsEmulator
  @NeedsQueue
  void theProgramsDoGoThroughGraphsOfTheQueue() throws Exception {
    AtomicLong seed = new AtomicLong();
    assertEventually(
        "a program has many of its runs submitted as graphs",
        () -> {
          long before = Emulator.calls("cuGraphLaunch");
          try (RandomProgram program = new RandomProgram(device, seed.incrementAndGet())) {
            program.run();
            return Emulator.calls("cuGraphLaunch") - before > program.replays() + 20;
          }
        });
  }
}
