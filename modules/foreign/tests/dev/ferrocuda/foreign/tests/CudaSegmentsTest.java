package dev.ferrocuda.foreign.tests;

import static com.ibm.cuda.support.CudaAssertions.assertClosed;
import static com.ibm.cuda.support.CudaAssertions.assertCode;
import static com.ibm.cuda.support.CudaAssertions.assertEventually;
import static com.ibm.cuda.support.CudaAssertions.assertMentions;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;

import com.ibm.cuda.CudaBuffer;
import com.ibm.cuda.CudaError;
import com.ibm.cuda.CudaException;
import com.ibm.cuda.CudaStream;
import com.ibm.cuda.support.DeviceTest;
import com.ibm.cuda.support.Emulator;
import com.ibm.cuda.support.Hold;
import com.ibm.cuda.support.NeedsGpu;
import com.ibm.cuda.support.OwnJvm;
import com.ibm.cuda.support.Threads;
import dev.ferrocuda.foreign.CudaSegments;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Copies of segments, and pinned segments. */
class CudaSegmentsTest extends DeviceTest {
  private static final int MIB = 1 << 20;

  @ParameterizedTest
  @ValueSource(ints = {0, 5, 9 * MIB + 1})
  void everyKindOfSegmentIsCopied(int size) throws CudaException {
    CudaBuffer buffer = buffer(size);
    Arena arena = own(Arena.ofShared());
    int seed = 0;
    for (MemorySegment whole :
        List.of(
            arena.allocate(size + 3),
            CudaSegments.allocatePinned(size + 3, arena),
            MemorySegment.ofBuffer(ByteBuffer.allocateDirect(size + 3)),
            MemorySegment.ofArray(new byte[size + 3]),
            MemorySegment.ofArray(new float[size / 4 + 2]))) {
      MemorySegment segment = whole.asSlice(3, size);
      for (MemorySegment source : List.of(segment, segment.asReadOnly())) {
        byte[] content = randomBytes(size, seed++);
        segment.copyFrom(MemorySegment.ofArray(content));
        CudaSegments.copy(source, buffer);
        assertArrayEquals(content, bytesOf(buffer));
        CudaSegments.copy(buffer, segment.fill((byte) 0));
        assertArrayEquals(content, segment.toArray(JAVA_BYTE));
      }
    }
  }

  @Test
  @Tag("slow")
  @NeedsGpu // On the emulator it would touch over 4 GiB.
  void aSegmentBeyondTwoGibibytesIsCopied() throws CudaException {
    long size = (2L << 30) + 4096;
    CudaBuffer buffer = buffer(size);
    List<Long> places = List.of(0L, (1L << 30) - 8, 1L << 30, 2L << 30, size - 8);
    MemorySegment pinned = CudaSegments.allocatePinned(size, own(Arena.ofShared()));
    places.forEach(place -> pinned.set(JAVA_LONG, place, ~place));
    CudaSegments.copyAsync(pinned, buffer, null);
    for (long place : places) {
      long[] word = new long[1];
      buffer.atOffset(place).copyTo(word);
      assertEquals(~place, word[0]);
    }
  }

  @Test
  void badArgumentsAreRefused() throws CudaException {
    CudaBuffer buffer = bufferOf(new byte[8]);
    Arena arena = own(Arena.ofShared());
    MemorySegment large = arena.allocate(9).fill((byte) 1);
    MemorySegment fitting = large.asSlice(1);
    assertMentions(
        assertThrows(IndexOutOfBoundsException.class, () -> CudaSegments.copy(large, buffer)),
        9,
        8);
    assertMentions(
        assertThrows(
            IllegalArgumentException.class, () -> CudaSegments.copy(buffer, fitting.asReadOnly())),
        "read-only");
    assertMentions(
        assertThrows(
            IllegalArgumentException.class, () -> CudaSegments.copyAsync(fitting, buffer, null)),
        "pinned");
    assertThrows(IllegalArgumentException.class, () -> CudaSegments.allocatePinned(-1, arena));
    assertCode(
        CudaError.MemoryAllocation, () -> CudaSegments.allocatePinned(Long.MAX_VALUE, arena));
    try (Arena confined = Arena.ofConfined()) {
      MemorySegment own = confined.allocate(8);
      Threads.together(
          1,
          other -> assertThrows(WrongThreadException.class, () -> CudaSegments.copy(own, buffer)));
    }
    assertArrayEquals(new byte[8], bytesOf(buffer));
  }

  @Test
  void aClosedArenaIsRefused() throws CudaException {
    CudaBuffer buffer = buffer(8);
    Arena arena = Arena.ofConfined();
    MemorySegment pinned = CudaSegments.allocatePinned(8, arena);
    ByteBuffer view = pinned.asByteBuffer();
    arena.close();
    CudaSegments.allocatePinned(8, own(Arena.ofShared()));
    assertClosed(
        () -> CudaSegments.copy(pinned, buffer),
        () -> CudaSegments.copyAsync(buffer, pinned, null),
        () -> buffer.copyToAsync(view, null),
        () -> CudaSegments.allocatePinned(8, arena));
  }

  @Test
  void anArenaCannotBeClosedDuringACopy() throws Exception {
    byte[] content = randomBytes(MIB, 1);
    CudaBuffer buffer = bufferOf(content);
    MemorySegment segment;
    try (Arena arena = Arena.ofShared()) {
      segment = arena.allocate(MIB);
      Future<?> copying;
      try (Hold hold = Hold.on(device)) {
        copying = Threads.start(() -> CudaSegments.copy(buffer, segment));
        assertEventually("the copy has begun", CudaSegmentsTest::someThreadIsCopying);
        assertThrows(IllegalStateException.class, arena::close);
        hold.release();
      }
      Threads.join(copying);
      assertArrayEquals(content, segment.toArray(JAVA_BYTE));
    }
  }

  private static boolean someThreadIsCopying() {
    return Thread.getAllStackTraces().values().stream()
        .flatMap(Arrays::stream)
        .anyMatch(frame -> frame.getMethodName().equals("copyTo"));
  }

  @Test
  @Tag("overlap")
  void aQueuedCopyOutlivesTheArenaOfAPinnedSegment() throws CudaException {
    byte[] content = randomBytes(3 * MIB, 1);
    CudaBuffer buffer = buffer(content.length);
    CudaStream stream = nonBlockingStream();
    try (Hold hold = Hold.on(stream)) {
      try (Arena arena = Arena.ofConfined()) {
        MemorySegment pinned = CudaSegments.allocatePinned(content.length, arena);
        CudaSegments.copyAsync(pinned.copyFrom(MemorySegment.ofArray(content)), buffer, stream);
      }
      CudaSegments.allocatePinned(content.length, own(Arena.ofShared())).fill((byte) 0);
      hold.release();
    }
    stream.synchronize();
    assertArrayEquals(content, bytesOf(buffer));
  }

  @Test
  @Tag("emulator")
  @OwnJvm(settings = "DEVICES=1")
  void closingTheArenaFreesThePinnedMemory() throws CudaException {
    try (Arena arena = Arena.ofConfined()) {
      CudaSegments.allocatePinned(3L << 30, arena);
      assertEquals(3L << 30, Emulator.live("pinnedBytes"));
    }
    assertEquals(0, Emulator.live("pinnedBytes"));
  }

  @Test
  void virtualThreadsCopyAtOnce() {
    try (ExecutorService threads = Executors.newVirtualThreadPerTaskExecutor()) {
      IntStream.range(0, 100)
          .mapToObj(seed -> threads.submit(() -> assertRoundTrip(seed), null))
          .toList()
          .forEach(Threads::join);
    }
  }

  private void assertRoundTrip(int seed) {
    byte[] content = randomBytes(1 + 999 * seed, seed);
    try (Arena arena = seed % 2 == 0 ? Arena.ofConfined() : Arena.ofShared();
        CudaStream stream = new CudaStream(device);
        CudaBuffer buffer = stream.allocate(content.length)) {
      MemorySegment back = CudaSegments.allocatePinned(content.length, arena);
      CudaSegments.copy(arena.allocateFrom(JAVA_BYTE, content), buffer);
      CudaSegments.copyAsync(buffer, back, stream);
      stream.whenDone().join();
      assertArrayEquals(content, back.toArray(JAVA_BYTE));
    } catch (CudaException e) {
      throw new AssertionError(e);
    }
  }
}
