package com.ibm.cuda.extensions;

import static com.ibm.cuda.support.CudaAssertions.assertClosed;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import com.ibm.cuda.CudaBatch;
import com.ibm.cuda.CudaBuffer;
import com.ibm.cuda.CudaDevice;
import com.ibm.cuda.CudaException;
import com.ibm.cuda.CudaStream;
import com.ibm.cuda.support.NeedsEmulator;
import com.ibm.cuda.support.OwnJvm;
import com.ibm.cuda.support.Threads;
import org.junit.jupiter.api.Test;

/** Raw addresses and handles. An address ends the default stream's batching, hence the own JVMs. */
@SuppressWarnings("try")
class InteropTest extends ExtensionTest {
  @Test
  @OwnJvm
  void aWrappedAddressIsAViewThatOwnsNothing() throws CudaException {
    Words words = words();
    long address = words.buffer.getAddress();
    assertEquals(address + 12, words.buffer.atOffset(12).getAddress());

    CudaBuffer wrapped = CudaBuffer.wrap(device, address + 4, 8);
    assertEquals(8, wrapped.getLength());
    assertEquals(address + 8, wrapped.atOffset(4).getAddress());
    wrapped.copyFrom(new int[] {1, 2});
    sequence().fold.launch(ONE_THREAD, wrapped.atOffset(4), 5);
    assertThrows(IndexOutOfBoundsException.class, () -> wrapped.fillInt(0, 3));
    wrapped.close();
    assertClosed(wrapped::getAddress, () -> intsOf(wrapped));

    CudaBuffer.wrap(device, address, words.buffer.getLength()).close();
    words();
    assertTrue(device.getFreeMemory() > 0);
    words.expected[1] = 1;
    words.expected[2] = 2 * 31 + 5;
    words.verify();
    assertRefused(() -> CudaBuffer.wrap(device, address, -1));
  }

  @Test
  void aWrappedHandleIsTheSameStreamAndOwnsNothing() throws CudaException {
    Sequence sequence = sequence();
    Words words = words();
    CudaStream stream = nonBlockingStream();
    try (CudaBatch batch = stream.batch()) {
      sequence.run(random, stream, words, 9);
      CudaStream wrapped = CudaStream.wrap(device, stream.getHandle());
      assertEquals(stream.getHandle(), wrapped.getHandle());
      assertEquals(CudaStream.FLAG_NON_BLOCKING, wrapped.getFlags());
      try (CudaBatch wrappedBatch = wrapped.batch()) {
        for (int turn = 0; turn < 6; turn++) {
          sequence.run(random, turn % 2 == 0 ? wrapped : stream, words, 9);
        }
      }
      wrapped.close();
      assertClosed(wrapped::getHandle, wrapped::synchronize);
      sequence.run(random, stream, words, 9);
    }
    stream.synchronize();
    words.verify();
  }

  @Test
  @NeedsEmulator
  void aStreamWhoseHandleWasReadOrWrappedStopsBatching() throws Exception {
    CudaStream stream = stream();
    assertStopsBatching(stream, stream::getHandle);
    assertFalse(batches(own(CudaStream.wrap(device, stream.getHandle()))));
    assertTrue(batches(stream()));
    assertTrue(batches(null));
  }

  @Test
  @NeedsEmulator
  @OwnJvm
  void readingAnAddressStopsBatchingOnThatDevicesDefaultStream() throws Exception {
    new CudaBuffer(new CudaDevice(1), 4).getAddress();
    assertStopsBatching(null, buffer(4)::getAddress);
    assertTrue(batches(stream()));
  }

  @Test
  @NeedsEmulator
  @OwnJvm
  void wrappingAnAddressStopsBatchingOnTheDefaultStream() throws Exception {
    assertStopsBatching(null, () -> CudaBuffer.wrap(device, 1L << 40, 4));
    assertTrue(batches(stream()));
  }

  private void assertStopsBatching(CudaStream stream, Threads.Task exposure) throws Exception {
    collect();
    assertTrue(batches(stream));
    Sequence sequence = sequence();
    Words words = words();
    long submitted;
    try (CudaBatch batch = open(stream)) {
      sequence.fold(stream, words, FEW);
      long before = submissions();
      exposure.run();
      submitted = submissions();
      assertTrue(submitted > before, "what was queued is submitted at once");
      sequence.fold(stream, words, FEW);
      assertEquals(submitted + FEW, submissions(), "the open batch queues no more");
    }
    words.verify();
    assertFalse(batches(stream));
  }

  private boolean batches(CudaStream stream) throws CudaException {
    Sequence sequence = sequence();
    Words words = words();
    try (CudaBatch batch = open(stream)) {
      long before = submissions();
      sequence.fold(stream, words, FEW);
      return submissions() - before < FEW;
    }
  }
}
