package com.ibm.cuda.contract;

import static com.ibm.cuda.contract.Fixtures.KIB;
import static com.ibm.cuda.contract.Fixtures.MIB;
import static com.ibm.cuda.support.CudaAssertions.assertEventually;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import com.ibm.cuda.CudaBuffer;
import com.ibm.cuda.CudaDevice;
import com.ibm.cuda.CudaException;
import com.ibm.cuda.support.DeviceTest;
import com.ibm.cuda.support.Emulator;
import com.ibm.cuda.support.Hold;
import com.ibm.cuda.support.OwnJvm;
import com.ibm.cuda.support.Spin;
import com.ibm.cuda.support.Threads;
import java.nio.Buffer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.Future;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/**
 * Copies are good guests: bounded in threads and pinned memory, quiet when idle, kind to the
 * collector.
 */
class TransferResourcesTest extends DeviceTest {
  private static final long PINNED_BOUND = 128L * MIB;

  /** Threads of the library that do not copy, such as the one that reports leaks. */
  private static final int OTHER_THREADS = 2;

  private static void assertRoundTrip(CudaDevice device, int size, long seed) throws CudaException {
    byte[] content = randomBytes(size, seed);
    try (CudaBuffer buffer = new CudaBuffer(device, size)) {
      buffer.copyFrom(content);
      assertTrue(Arrays.equals(content, bytesOf(buffer)), "round trip of " + size + " bytes");
    }
  }

  @Test
  void manyThreadsCopyAtOnce() {
    int[] sizes = {100, 100 * KIB, 300 * KIB, MIB + 1, 5 * MIB + 3};
    Threads.together(
        16,
        index -> {
          for (int round = 0; round < sizes.length; round++) {
            assertRoundTrip(device, sizes[(index + round) % sizes.length], 100L * index + round);
          }
        });
  }

  @Test
  @Tag("slow")
  @Tag("emulator")
  @OwnJvm(
      emulator = true,
      options = {"-Xmx1g", "-XX:ActiveProcessorCount=2"})
  void threadsAndPinnedMemoryAreMadeOnNeedBoundedAndIdle() throws Exception {
    Set<Thread> before = Thread.getAllStackTraces().keySet();
    buffer(MIB).fillInt(0, 1);
    assertEquals(0, Emulator.live("pinnedBytes"));
    assertTrue(threadsSince(before).size() <= OTHER_THREADS, () -> threadsSince(before).toString());

    Future<?> copiers =
        Threads.start(
            () -> {
              assertRoundTrip(device, 200 * MIB, 1);
              Threads.together(
                  24, index -> assertRoundTrip(new CudaDevice(index % 2), 12 * MIB, index));
            });
    long peak = 0;
    while (!copiers.isDone()) {
      peak = Math.max(peak, Emulator.live("pinnedBytes"));
      Thread.sleep(1);
    }
    Threads.join(copiers);
    assertTrue(0 < peak && peak <= PINNED_BOUND, peak + " bytes pinned");
    int bound = Runtime.getRuntime().availableProcessors() + OTHER_THREADS;
    assertEventually(
        "at most " + bound + " threads are left", () -> threadsSince(before).size() <= bound);
    assertTrue(threadsSince(before).stream().allMatch(Thread::isDaemon));
    assertEventually(
        "the process is idle",
        () -> {
          Duration start = cpuTime();
          Thread.sleep(500);
          return cpuTime().minus(start).toMillis() <= 10;
        });
  }

  private static Set<Thread> threadsSince(Set<Thread> before) {
    Set<Thread> now = new HashSet<>(Thread.getAllStackTraces().keySet());
    now.removeAll(before);
    return now;
  }

  private static Duration cpuTime() {
    return ProcessHandle.current().info().totalCpuDuration().orElseThrow();
  }

  @Test
  @Tag("emulator")
  @OwnJvm(settings = "PINNED_LIMIT=0")
  void copiesSucceedWhenNothingCanBePinned() throws Exception {
    for (int size : new int[] {1, 100 * KIB, MIB, 20 * MIB + 1}) {
      assertRoundTrip(device, size, size);
    }
    byte[] content = randomBytes(5 * MIB, 1);
    Buffer swapped = HostMemory.DIRECT_BIG_ENDIAN.create(Element.INT, content.length / 4);
    Element.INT.copyBuffer("copyTo", bufferOf(content), swapped);
    assertArrayEquals(content, Element.INT.load(swapped, content.length / 4));
    assertEquals(0, Emulator.live("pinnedBytes"));
  }

  @Test
  @Tag("emulator")
  @OwnJvm(emulator = true)
  @Tag("overlap")
  void copiesThatWaitTakeNothingFromOthers() throws Exception {
    byte[] content = randomBytes(16 * MIB, 1);
    List<CudaBuffer> buffers = new ArrayList<>();
    for (int i = 0; i < 12; i++) {
      buffers.add(buffer(content.length));
    }
    Future<?> waiting;
    try (Hold hold = Hold.on(device)) {
      waiting =
          Threads.start(
              () ->
                  Threads.together(buffers.size(), index -> buffers.get(index).copyFrom(content)));
      Thread.sleep(300);
      assertEquals(0, Emulator.live("pinnedBytes"), "pinned for copies that cannot begin");
      assertRoundTrip(new CudaDevice(1), 16 * MIB, 2);
      assertFalse(waiting.isDone());
      hold.release();
    }
    Threads.join(waiting);
    for (CudaBuffer buffer : buffers) {
      assertArrayEquals(content, bytesOf(buffer));
    }
  }

  @Test
  @Tag("slow")
  @OwnJvm(options = {"-XX:+UseG1GC", "-Xmx96m"})
  void collectorRunsDuringCopiesOnASmallHeap() throws Exception {
    Spin spin = new Spin();
    float[] array = new float[8 * MIB];
    CudaBuffer buffer = buffer((long) array.length * Float.BYTES);
    buffer.copyFrom(array);

    spin.launch(null, Duration.ofSeconds(1));
    assertCollectsDuring(() -> buffer.copyTo(array));
    long start = System.nanoTime();
    assertCollectsDuring(
        () ->
            Threads.together(
                2,
                index -> {
                  while (System.nanoTime() - start < Duration.ofSeconds(1).toNanos()) {
                    buffer.copyFrom(array, 0, index == 0 ? array.length : 10_000);
                    buffer.copyTo(array, 0, index == 0 ? array.length : 10_000);
                  }
                }));
  }

  /** Allocates while a task runs. A collector that is locked out fails or stalls the allocation. */
  private static void assertCollectsDuring(Threads.Task task) {
    Future<?> copying = Threads.start(task);
    byte[][] recent = new byte[32][];
    long allocated = 0;
    for (int i = 0; !copying.isDone(); i++) {
      recent[i % recent.length] = new byte[i % 16 == 0 ? MIB : 100 * KIB];
      allocated += recent[i % recent.length].length;
    }
    Threads.join(copying);
    assertTrue(
        allocated > 2 * Runtime.getRuntime().maxMemory(), "allocated only " + allocated + " bytes");
  }
}
