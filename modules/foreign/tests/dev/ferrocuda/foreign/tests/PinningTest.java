package dev.ferrocuda.foreign.tests;

import static com.ibm.cuda.support.CudaAssertions.assertClosed;
import static com.ibm.cuda.support.CudaAssertions.assertCode;
import static com.ibm.cuda.support.CudaAssertions.assertMentions;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import com.ibm.cuda.CudaBuffer;
import com.ibm.cuda.CudaError;
import com.ibm.cuda.CudaException;
import com.ibm.cuda.CudaGraph;
import com.ibm.cuda.CudaStream;
import com.ibm.cuda.support.DeviceTest;
import com.ibm.cuda.support.Emulator;
import com.ibm.cuda.support.OwnJvm;
import com.ibm.cuda.support.Spin;
import com.ibm.cuda.support.Threads;
import dev.ferrocuda.foreign.CudaSegments;
import dev.ferrocuda.foreign.Pinning;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.FutureTask;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Pinning memory that the program has. */
@SuppressWarnings("try")
class PinningTest extends DeviceTest {
  private static final int SIZE = 300_001;

  private MemorySegment sharedSegment() {
    return own(Arena.ofShared()).allocate(SIZE);
  }

  @Test
  void closingWaitsForTheCopiesAndUnpins() throws CudaException {
    Spin spin = new Spin();
    byte[] content = randomBytes(SIZE, 1);
    CudaBuffer buffer = bufferOf(content);
    CudaStream stream = stream();
    for (MemorySegment segment :
        List.of(sharedSegment(), MemorySegment.ofBuffer(ByteBuffer.allocateDirect(SIZE)))) {
      try (Pinning pinning = CudaSegments.pin(segment)) {
        spin.launch(stream, Duration.ofMillis(30));
        CudaSegments.copyAsync(buffer, segment, stream);
      }
      assertArrayEquals(content, segment.toArray(JAVA_BYTE));
      assertThrows(
          IllegalArgumentException.class, () -> CudaSegments.copyAsync(buffer, segment, stream));
    }
  }

  @Test
  void theArenaStaysOpenWhileItsMemoryIsPinned() throws CudaException {
    Arena arena = Arena.ofShared();
    Pinning pinning = CudaSegments.pin(arena.allocate(SIZE));
    assertThrows(IllegalStateException.class, arena::close);
    pinning.close();
    pinning.close();
    MemorySegment gone = arena.allocate(SIZE);
    arena.close();
    assertClosed(() -> CudaSegments.pin(gone));
  }

  @Test
  void aGraphCannotOutliveThePinning() throws CudaException {
    byte[] content = randomBytes(SIZE, 1);
    MemorySegment segment = sharedSegment().copyFrom(MemorySegment.ofArray(content));
    CudaBuffer buffer = buffer(SIZE);
    CudaStream stream = stream();
    CudaGraph graph;
    try (Pinning pinning = CudaSegments.pin(segment)) {
      graph = own(stream.record(() -> CudaSegments.copyAsync(segment, buffer, stream)));
      graph.launch(stream);
    }
    assertArrayEquals(content, bytesOf(buffer));
    assertClosed(() -> graph.launch(stream));
  }

  @Test
  void aCallbackCannotUnpin() throws CudaException {
    MemorySegment segment = sharedSegment();
    Pinning pinning = own(CudaSegments.pin(segment));
    FutureTask<?> closing =
        new FutureTask<>(() -> assertCode(CudaError.NotPermitted, pinning::close));
    device.addCallback(closing);
    Threads.join(closing);
    CudaSegments.copyAsync(segment, buffer(SIZE), null);
  }

  @Test
  void whatCannotBePinnedIsRefused() throws CudaException {
    MemorySegment pinned = sharedSegment();
    own(CudaSegments.pin(pinned.asSlice(100)));
    own(CudaSegments.pin(pinned.asSlice(100, 0)));
    Map.of(
            "heap", MemorySegment.ofArray(new byte[8]),
            "read-only", sharedSegment().asReadOnly(),
            "confined", Arena.ofConfined().allocate(8),
            "pinned already", pinned)
        .forEach(
            (cause, segment) ->
                assertMentions(
                    assertThrows(IllegalArgumentException.class, () -> CudaSegments.pin(segment)),
                    cause));
  }

  /** Fails each driver call in turn. The arena can be closed only if no pinning is left. */
  @Test
  @Tag("emulator")
  @OwnJvm(settings = "DEVICES=1")
  void everyFailureOfTheDriverIsSurvived() throws CudaException {
    CudaBuffer buffer = buffer(SIZE);
    int skip = 0;
    do {
      Emulator.failCall(null, skip++, 304);
      try (Arena arena = Arena.ofShared()) {
        byte[] content = randomBytes(SIZE, skip);
        MemorySegment back = arena.allocate(SIZE);
        MemorySegment source = CudaSegments.allocatePinned(SIZE, arena);
        try (Pinning pinning = CudaSegments.pin(back)) {
          CudaSegments.copyAsync(source.copyFrom(MemorySegment.ofArray(content)), buffer, null);
          CudaSegments.copyAsync(buffer, back, null);
        }
        assertArrayEquals(content, back.toArray(JAVA_BYTE));
      } catch (CudaException e) {
        assertEquals(CudaError.OperatingSystem, e.code, e::getMessage);
      }
    } while (Emulator.disarm() != null);
    assertTrue(skip > 10);
  }
}
