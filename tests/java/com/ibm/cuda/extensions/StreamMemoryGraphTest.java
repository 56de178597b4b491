package com.ibm.cuda.extensions;

import static com.ibm.cuda.support.CudaAssertions.assertClosed;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;

import com.ibm.cuda.CudaBuffer;
import com.ibm.cuda.CudaException;
import com.ibm.cuda.CudaGraph;
import com.ibm.cuda.CudaStream;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** A stream's memory, and views on a stream, inside {@link CudaStream#record}. */
class StreamMemoryGraphTest extends StreamMemoryFixture {
  @Test
  void allocationHappensAtOnceAndWorkOnlyInAReplay() throws CudaException {
    CudaStream owner = nonBlockingStream();
    List<CudaBuffer> made = new ArrayList<>();
    CudaGraph graph =
        own(
            owner.record(
                () -> {
                  made.add(memory(owner, 4));
                  fold(owner, made.get(0), 1);
                }));
    CudaBuffer word = made.get(0);
    word.copyFrom(new int[] {2});
    assertEquals(2, first(word));
    graph.launch(nonBlockingStream());
    assertEquals(2 * 31 + 1, first(word));
    word.close();
    assertClosed(() -> graph.launch(owner));
  }

  @Test
  void anUploadTakesItsDataNowAndEachReplayRepeatsIt() throws CudaException {
    for (int size : List.of(4, 300_000, 17 * MIB)) {
      for (CudaBuffer target : List.of(memory(stream, size), buffer(size).on(stream))) {
        byte[] expected = randomBytes(size, size);
        byte[] array = expected.clone();
        ByteBuffer direct = ByteBuffer.allocateDirect(2).put(new byte[] {1, 2}).flip();
        expected[size - 2] = 1;
        expected[size - 1] = 2;
        target.fillByte((byte) 0, size);
        CudaGraph.Recording body =
            () -> {
              target.copyFrom(array);
              Arrays.fill(array, (byte) 0);
              target.atOffset(size - 2).copyFrom(direct);
              direct.put(0, (byte) 0);
            };
        try (CudaGraph graph = stream.record(body)) {
          assertArrayEquals(new byte[size], bytesOf(target));
          for (int replay = 0; replay < 2; replay++) {
            graph.launch(stream);
            assertArrayEquals(expected, bytesOf(target));
            target.fillByte((byte) 0, size);
          }
        }
      }
    }
  }

  @Test
  @Tag("overlap")
  void memoryClosedInARecordingServesEveryReplay() throws Exception {
    CudaStream owner = nonBlockingStream();
    CudaStream other = nonBlockingStream();
    CudaBuffer result = zero(owner);
    CudaGraph.Recording body =
        () -> {
          CudaBuffer temporary = owner.allocate(4);
          try (temporary) {
            temporary.copyFrom(new int[] {2});
            fold(owner, temporary, 3);
            result.copyFrom(temporary, 0, 4);
          }
          assertClosed(() -> temporary.fillInt(0, 1));
        };
    CudaGraph graph = own(owner.record(body));
    CudaBuffer bystander = zero(owner);
    for (CudaStream target : Arrays.asList(owner, null, other)) {
      graph.launch(target);
      assertEquals(2 * 31 + 3, first(result));
      result.fillInt(0, 1);
    }
    race(other, () -> graph.launch(other), graph::close);
    assertEquals(List.of(2 * 31 + 3, 0), List.of(first(result), first(bystander)));
  }

  @Test
  void downloadsAreStillRefused() throws CudaException {
    for (CudaBuffer source : List.of(zero(stream), words.buffer.on(stream))) {
      assertThrows(IllegalStateException.class, () -> stream.record(() -> intsOf(source)));
      assertThrows(
          IllegalStateException.class,
          () -> stream.record(() -> source.copyTo(ByteBuffer.allocateDirect(4))));
      assertEquals(0, first(source));
    }
  }
}
