package com.ibm.cuda.extensions;

import static com.ibm.cuda.support.CudaAssertions.assertClosed;
import static com.ibm.cuda.support.CudaAssertions.assertCode;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;

import com.ibm.cuda.CudaBuffer;
import com.ibm.cuda.CudaDevice;
import com.ibm.cuda.CudaError;
import com.ibm.cuda.CudaException;
import com.ibm.cuda.CudaStream;
import com.ibm.cuda.support.Hold;
import com.ibm.cuda.support.NeedsTwoDevices;
import com.ibm.cuda.support.Threads;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** {@link CudaBuffer#on} puts any buffer's copies and fills in a stream's order. */
@SuppressWarnings("try")
class StreamViewTest extends StreamMemoryFixture {
  @Test
  @Tag("overlap")
  void copiesAndFillsOfAViewAndItsSlicesFollowTheStream() throws Exception {
    CudaStream target = nonBlockingStream();
    device.synchronize();
    CudaBuffer view = words.buffer.on(target);
    assertEquals(words.buffer.getLength(), view.getLength());
    Threads.Task overwrite = () -> words.fillAsync(5, target);
    race(target, overwrite, () -> assertArrayEquals(words.expected, intsOf(view)));
    race(target, overwrite, () -> view.atOffset(4).copyFrom(new int[] {6}));
    assertEquals(6, intsOf(view)[1]);
    race(target, overwrite, () -> view.slice(8, 12).fillInt(7, 1));
    assertEquals(7, first(words.buffer.atOffset(8).on(target)));
    race(target, overwrite, () -> view.copyFrom(words.buffer, 8, 12));
    assertArrayEquals(words.expected, intsOf(view));
  }

  @Test
  @Tag("overlap")
  void aViewDoesNotWaitForTheDefaultStream() throws Exception {
    CudaStream target = nonBlockingStream();
    for (int size : List.of(4, 300_000, 17 * MIB)) {
      CudaBuffer view = buffer(size).on(target);
      view.copyFrom(bytesOf(view));
      byte[] data = randomBytes(size, size);
      collect();
      try (Hold hold = Hold.on(device)) {
        view.copyFrom(data);
        assertArrayEquals(data, bytesOf(view));
        view.fillInt(3, 1);
        assertEquals(3, first(view));
        view.close();
      }
    }
  }

  @Test
  @Tag("overlap")
  void theBufferItselfKeepsTheDefaultStreamAndTheLatestViewWins() throws Exception {
    CudaStream held = nonBlockingStream();
    CudaStream free = nonBlockingStream();
    CudaBuffer view = words.buffer.on(held);
    try (Hold hold = hold(held)) {
      words.upload(random);
      words.verify();
      assertArrayEquals(words.expected, intsOf(view.on(free)));
    }
  }

  @Test
  void closingAViewClosesOnlyTheView() throws CudaException {
    for (CudaBuffer whole : List.of(buffer(4), memory(stream, 4))) {
      CudaBuffer closed = whole.on(stream);
      CudaBuffer open = whole.on(stream);
      closed.fillInt(4, 1);
      closed.close();
      assertClosed(() -> first(closed), () -> fold(stream, closed, 1));
      assertEquals(List.of(4, 4), List.of(first(open), first(whole)));
      whole.close();
      assertClosed(() -> first(open));
    }
  }

  @Test
  void aViewNeedsAStream() throws CudaException {
    for (CudaBuffer whole : List.of(words.buffer, memory(stream, 4))) {
      assertThrows(NullPointerException.class, () -> whole.on(null));
    }
  }

  @Test
  @NeedsTwoDevices
  void anotherDevicesStreamIsRefusedAtTheCopy() throws CudaException {
    CudaStream remote = own(new CudaStream(new CudaDevice(1)));
    for (CudaBuffer whole : List.of(words.buffer, zero(stream))) {
      CudaBuffer view = whole.on(remote);
      assertCode(CudaError.InvalidResourceHandle, () -> view.copyFrom(new int[] {1}));
      assertCode(CudaError.InvalidResourceHandle, () -> first(view));
      assertCode(CudaError.InvalidResourceHandle, () -> view.fillInt(1, 1));
      assertEquals(0, first(whole));
    }
  }
}
