package com.ibm.cuda.extensions;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;

import com.ibm.cuda.CudaBuffer;
import com.ibm.cuda.CudaError;
import com.ibm.cuda.CudaEvent;
import com.ibm.cuda.CudaException;
import com.ibm.cuda.CudaGlobal;
import com.ibm.cuda.CudaGraph;
import com.ibm.cuda.CudaStream;
import com.ibm.cuda.support.Hold;
import com.ibm.cuda.support.Kernels;
import com.ibm.cuda.support.Threads;
import java.util.Random;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** A device copy whose ends overlap gives what {@link System#arraycopy} gives. */
class OverlappingCopyTest extends QueueingTest {
  @ParameterizedTest
  @EnumSource(Route.class)
  void inEitherDirectionByAnyDistance(Route route) throws CudaException {
    for (int size : new int[] {12, 5000, (1 << 20) + 3}) {
      byte[] expected = randomBytes(size, size);
      CudaBuffer buffer = buffer(size);
      for (int distance : new int[] {0, 1, 4, size / 3, size / 2 - 1, size / 2}) {
        for (int[] ends : new int[][] {{0, distance}, {distance, 0}}) {
          int from = ends[0];
          int to = ends[1];
          int length = size - distance;
          random.nextBytes(expected);
          buffer.copyFrom(expected);
          route.run(
              stream, () -> buffer.atOffset(to).copyFromAsync(buffer, from, from + length, stream));
          System.arraycopy(expected, from, expected, to, length);
          assertArrayEquals(expected, bytesOf(buffer), length + " from " + from + " to " + to);
        }
      }
    }
  }

  @Test
  void inALargeBufferOnTheDefaultStream() throws CudaException {
    byte[] expected = randomBytes(64 << 20, 1);
    CudaBuffer buffer = bufferOf(expected);
    int length = expected.length - 4096;
    buffer.atOffset(4096).copyFrom(buffer, 0, length);
    System.arraycopy(expected, 0, expected, 4096, length);
    buffer.copyFrom(buffer.atOffset(12), 0, length);
    System.arraycopy(expected, 12, expected, 0, length);
    assertArrayEquals(expected, bytesOf(buffer));
  }

  @Test
  void atEveryReplayOfAGraph() throws CudaException {
    CudaGraph graph = own(stream.record(() -> shift(words, stream)));
    for (int replay = 0; replay < 4; replay++) {
      words.upload(random);
      graph.launch(stream);
      expectShift(words);
      words.verify();
    }
  }

  @Test
  void inARecurringRunWhoseCopyDidNotOverlapBefore() throws Exception {
    Words other = words();
    repeat(
        stream,
        () -> {
          sequence.fold(stream, words, 12);
          other.buffer.atOffset(4).copyFromAsync(words.buffer, 0, 4 * (WORDS - 1), stream);
        });
    repeat(
        stream,
        () -> {
          sequence.fold(stream, words, 12);
          shift(words, stream);
          expectShift(words);
        });
    words.verify();
  }

  @Test
  void onSeveralStreamsAtOnce() {
    Threads.together(
        4,
        index -> {
          CudaStream mine = nonBlockingStream();
          Words many = own(new Words(device, 50_000));
          many.upload(new Random(index));
          for (int round = 0; round < 20; round++) {
            shift(many, mine);
            expectShift(many);
          }
          mine.synchronize();
          many.verify();
        });
  }

  @Test
  void betweenTwoObjectsOverTheSameMemory() throws CudaException {
    words.upload(random);
    long length = words.buffer.getLength() - 4;
    try (CudaBuffer alias = CudaBuffer.wrap(device, words.buffer.getAddress() + 4, length)) {
      alias.copyFrom(words.buffer, 0, length);
    }
    expectShift(words);
    words.verify();

    CudaGlobal weights = own(Kernels.load(device, "global_views")).getGlobal("weights");
    weights.asBuffer().atOffset(4).copyFrom(weights.asBuffer(), 0, 12);
    assertArrayEquals(new int[] {1, 1, 2, 3}, intsOf(weights.asBuffer()));
  }

  /** Moves the words up by one. */
  private static void shift(Words words, CudaStream stream) throws CudaException {
    words.buffer.atOffset(4).copyFromAsync(words.buffer, 0, words.buffer.getLength() - 4, stream);
  }

  private static void expectShift(Words words) {
    System.arraycopy(words.expected, 0, words.expected, 1, words.expected.length - 1);
  }

  @Test
  void aCopyOntoItselfStillOrdersTheStreamsAroundIt() throws Exception {
    CudaBuffer cell = bufferOf(new byte[4]);
    CudaStream first = stream();
    CudaStream second = stream();
    CudaEvent later = event();
    cell.copyFrom(cell, 0, 4);
    try (Hold hold = Hold.on(first)) {
      cell.copyFrom(cell, 0, 4);
      later.record(second);
      Thread.sleep(20);
      assertEquals(CudaError.NotReady, later.query());
      hold.release();
    }
  }
}
