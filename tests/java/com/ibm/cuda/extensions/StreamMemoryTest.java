package com.ibm.cuda.extensions;

import static com.ibm.cuda.support.CudaAssertions.assertClosed;
import static com.ibm.cuda.support.CudaAssertions.assertCode;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;

import com.ibm.cuda.CudaBatch;
import com.ibm.cuda.CudaBuffer;
import com.ibm.cuda.CudaError;
import com.ibm.cuda.CudaException;
import com.ibm.cuda.CudaStream;
import com.ibm.cuda.support.Hold;
import com.ibm.cuda.support.Threads;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.IntBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** The copies, fills and close of a stream's memory go in that stream's order, and in no other. */
@SuppressWarnings("try")
class StreamMemoryTest extends StreamMemoryFixture {
  /** On either side of the sizes at which a copy changes its route. */
  private static final int[] SIZES = {4, 4096, 65_536, 65_540, 300_004, 17 * MIB};

  @Test
  void sizeMayBeZeroButNotNegativeOrTooLarge() throws CudaException {
    CudaBuffer empty = memory(stream, 0);
    assertEquals(0, empty.getLength());
    empty.copyFrom(new byte[0]);
    empty.fillInt(1, 0);
    assertArrayEquals(new byte[0], bytesOf(empty));
    for (long bytes : List.of(-1L, Long.MIN_VALUE, 2 * device.getTotalMemory(), Long.MAX_VALUE)) {
      assertCode(CudaError.MemoryAllocation, () -> memory(stream, bytes));
    }
    assertEquals(13, memory(stream, 13).getLength());
    assertEquals(0, first(zero(stream)));
  }

  @Test
  void closedMemoryAndClosedStreamsAreRefused() throws CudaException {
    CudaBuffer memory = memory(stream, 8);
    CudaBuffer slice = memory.atOffset(4);
    assertThrows(IndexOutOfBoundsException.class, () -> memory.copyFrom(new int[3]));
    memory.close();
    memory.close();
    assertClosed(
        () -> first(memory),
        () -> slice.fillInt(0, 1),
        () -> fold(stream, memory, 1),
        memory::getAddress);
    stream.close();
    assertClosed(() -> stream.allocate(4));
  }

  @Test
  @Tag("overlap")
  void nothingWaitsForAnotherStream() throws Exception {
    for (CudaStream owner : List.of(stream, nonBlockingStream())) {
      serve(owner, 1);
      for (CudaStream other : List.of(stream(), nonBlockingStream())) {
        try (Hold hold = hold(other)) {
          serve(owner, random.nextInt());
        }
        device.synchronize();
      }
    }
  }

  @Test
  @Tag("overlap")
  void aNonBlockingStreamsMemoryDoesNotWaitForTheDefaultStream() throws Exception {
    CudaStream owner = nonBlockingStream();
    serve(owner, 1);
    collect();
    try (Hold hold = Hold.on(device)) {
      serve(owner, 2);
    }
  }

  /** Allocates, copies in every way, fills, checks and closes, in each size. */
  private void serve(CudaStream owner, int seed) throws CudaException {
    for (int size : SIZES) {
      byte[] data = randomBytes(size, seed);
      try (CudaBuffer whole = owner.allocate(size + 4L);
          CudaBuffer copy = owner.allocate(size)) {
        CudaBuffer slice = whole.atOffset(4);
        whole.fillInt(seed, 1);
        slice.copyFrom(data);
        copy.copyFrom(slice, 0, size);
        assertArrayEquals(data, bytesOf(copy));
        for (ByteBuffer host :
            List.of(ByteBuffer.allocate(size), ByteBuffer.allocateDirect(size))) {
          data[size - 1]++;
          slice.copyFrom(host.put(data).flip());
          copy.fillByte((byte) 0, size);
          copy.copyTo(host.clear());
          assertEquals(0, host.get(size - 1));
          slice.copyTo(host.clear());
          assertEquals(ByteBuffer.wrap(data), host.clear());
        }
        assertEquals(seed, first(whole.slice(0, 4)));
      }
    }
  }

  @Test
  @Tag("overlap")
  void downloadsFollowTheStreamsWork() throws Exception {
    CudaStream owner = nonBlockingStream();
    for (int size : SIZES) {
      CudaBuffer memory = memory(owner, size + 4L).atOffset(4);
      memory.fillInt(0, size / 4);
      race(owner, () -> fold(owner, memory, 5), () -> assertEquals(5, first(memory)));
      IntBuffer host = ByteBuffer.allocateDirect(size).order(ByteOrder.nativeOrder()).asIntBuffer();
      race(owner, () -> fold(owner, memory, 1), () -> memory.copyTo(host));
      assertEquals(5 * 31 + 1, host.get(0));
    }
  }

  @Test
  @Tag("overlap")
  void uploadsFollowTheStreamsWorkAndTakeTheirDataBeforeReturning() throws Exception {
    CudaStream owner = nonBlockingStream();
    for (int size : SIZES) {
      CudaBuffer memory = memory(owner, size + 4L).atOffset(4);
      byte[] expected = randomBytes(size, size);
      byte[] array = expected.clone();
      ByteBuffer direct = ByteBuffer.allocateDirect(size).put(expected).flip();
      List<Threads.Task> uploads =
          List.of(
              () -> {
                memory.copyFrom(array);
                Arrays.fill(array, (byte) 0);
              },
              () -> {
                memory.copyFrom(direct);
                direct.clear().put(new byte[size]);
              });
      for (Threads.Task upload : uploads) {
        race(owner, () -> memory.fillIntAsync(7, size / 4, owner), upload);
        assertArrayEquals(expected, bytesOf(memory));
      }
    }
  }

  @Test
  @Tag("overlap")
  void pinnedMemoryIsFreeAgainWhenACopyThatNamesNoStreamReturns() throws Exception {
    CudaStream owner = nonBlockingStream();
    CudaBuffer word = zero(owner);
    IntBuffer pinned = pinnedWords();
    race(
        owner,
        () -> fold(owner, word, 1),
        () -> {
          word.copyFrom(pinned.put(0, 2).limit(1));
          pinned.put(0, -1);
        });
    race(
        owner,
        () -> fold(owner, word, 3),
        () -> {
          word.copyTo(pinned.clear().limit(1));
          assertEquals(2 * 31 + 3, pinned.get(0));
        });
  }

  @Test
  @Tag("overlap")
  void fillsAndBufferCopiesAreQueuedBehindTheStreamsWork() throws Exception {
    CudaStream owner = nonBlockingStream();
    CudaBuffer source = zero(owner);
    CudaBuffer target = memory(owner, 12);
    try (Hold hold = hold(owner)) {
      target.fillIntAsync(-1, 3, owner);
      fold(owner, source, 4);
      target.fillShort((short) 0x0101, 2);
      target.slice(4, 8).copyFrom(source, 0, 4);
      target.atOffset(8).fillFloat(1, 1);
      letUnheldWorkRun();
    }
    assertArrayEquals(new int[] {0x01010101, 4, Float.floatToIntBits(1)}, intsOf(target));
  }

  @Test
  @Tag("overlap")
  void closeReturnsAtOnceAndTheMemoryIsReusedOnlyAfterItsWork() throws Exception {
    CudaStream owner = nonBlockingStream();
    CudaStream other = nonBlockingStream();
    CudaBuffer results = memory(owner, 4L * WORDS);
    List<CudaBuffer> bystanders = new ArrayList<>();
    try (Hold hold = hold(owner)) {
      for (int i = 0; i < WORDS; i++) {
        try (CudaBuffer temporary = owner.allocate(4096)) {
          temporary.fillInt(i, 1024);
          fold(owner, temporary, 1);
          results.atOffset(4L * i).copyFrom(temporary, 0, 4);
        }
        CudaBuffer bystander = memory(other, 4096);
        bystander.fillInt(-1, 1024);
        assertEquals(-1, first(bystander));
        bystanders.add(bystander);
      }
    }
    Arrays.setAll(words.expected, i -> i * 31 + 1);
    assertArrayEquals(words.expected, intsOf(results));
    for (CudaBuffer bystander : bystanders) {
      assertEquals(-1, first(bystander));
    }
  }

  @Test
  void requestsInABatchKeepTheirOwnMemory() throws Exception {
    CudaBuffer results = memory(stream, 4L * WORDS);
    for (int round = 0; round < QueueingTest.ROUNDS; round++) {
      try (CudaBatch batch = stream.batch()) {
        for (int i = 0; i < WORDS; i++) {
          try (CudaBuffer temporary = stream.allocate(4)) {
            temporary.copyFrom(new int[] {round});
            fold(stream, temporary, i);
            results.atOffset(4L * i).copyFrom(temporary, 0, 4);
          }
          words.expected[i] = round * 31 + i;
        }
      }
      assertArrayEquals(words.expected, intsOf(results));
    }
  }

  @Test
  @Tag("overlap")
  void memoryOutlivesItsStream() throws Exception {
    CudaStream owner = nonBlockingStream();
    CudaBuffer word = zero(owner);
    race(
        owner,
        () -> {
          fold(owner, word, 2);
          owner.close();
        },
        () -> assertEquals(2, first(word)));
    word.copyFrom(new int[] {3});
    fold(nonBlockingStream(), word, 4);
    assertEquals(3 * 31 + 4, first(word));
  }

  @Test
  @Tag("overlap")
  void closingItAfterItsStreamDoesNotHoldUpTheDefaultStream() throws Exception {
    CudaStream owner = nonBlockingStream();
    CudaBuffer word = zero(owner);
    CudaBuffer result = zero(owner);
    try (Hold hold = hold(owner)) {
      fold(owner, word, 6);
      result.copyFrom(word, 0, 4);
      owner.close();
      word.close();
      sequence.fold(null, words, 1);
      words.verify();
    }
    assertEquals(6, first(result));
  }

  @Test
  @Tag("overlap")
  void onceItsAddressIsKnownCloseWaitsForTheDevice() throws Exception {
    CudaStream owner = nonBlockingStream();
    CudaStream other = nonBlockingStream();
    CudaBuffer word = zero(owner);
    CudaBuffer alias = own(CudaBuffer.wrap(device, word.getAddress(), 4));
    Future<?> closing;
    try (Hold hold = hold(other)) {
      fold(other, alias, 9);
      words.buffer.copyFromAsync(alias, 0, 4, other);
      closing = Threads.start(word::close);
      assertThrows(TimeoutException.class, () -> closing.get(100, TimeUnit.MILLISECONDS));
    }
    Threads.join(closing);
    assertEquals(9, first(words.buffer));
  }
}
