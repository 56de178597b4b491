package com.ibm.cuda.extensions;

import static org.junit.jupiter.api.Assertions.assertEquals;

import com.ibm.cuda.CudaBuffer;
import com.ibm.cuda.CudaError;
import com.ibm.cuda.CudaModule;
import com.ibm.cuda.CudaStream;
import com.ibm.cuda.support.Hold;
import com.ibm.cuda.support.Threads;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Future;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** A close that loses a race with another waits for the device as the winner does. */
@Tag("overlap")
@SuppressWarnings("try")
class RacingCloseTest extends QueueingTest {
  @Test
  void ofABuffer() throws Exception {
    for (CudaStream target : List.of(stream, nonBlockingStream())) {
      Words doomed = words();
      assertAllWait(target, () -> sequence.fold(target, doomed, 3), doomed::close);
    }
  }

  @Test
  void ofAWrappedBuffer() throws Exception {
    CudaBuffer wrapped = own(CudaBuffer.wrap(device, words.buffer.getAddress(), 4));
    assertAllWait(stream, () -> wrapped.fillIntAsync(7, 1, stream), wrapped::close);
    assertEquals(7, intsOf(words.buffer)[0]);
  }

  @Test
  void ofAModule() throws Exception {
    CudaModule module = own(Sequence.load(device));
    Sequence doomed = new Sequence(module);
    doomed.fold(stream, words, 1);
    assertAllWait(stream, () -> doomed.fold(stream, words, 3), module::unload);
    words.verify();
  }

  private void assertAllWait(CudaStream target, Threads.Task use, Threads.Task close)
      throws Exception {
    List<Future<?>> closes = new ArrayList<>();
    try (Hold hold = hold(target)) {
      use.run();
      for (int i = 0; i < 3; i++) {
        closes.add(Threads.start(close));
        Thread.sleep(40);
      }
      assertEquals(0, closes.stream().filter(Future::isDone).count(), "closes that have returned");
    }
    closes.forEach(Threads::join);
    assertEquals(CudaError.Success, target.query());
  }
}
