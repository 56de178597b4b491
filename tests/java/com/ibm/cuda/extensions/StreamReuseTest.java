package com.ibm.cuda.extensions;

import static com.ibm.cuda.support.CudaAssertions.assertEventually;
import static org.junit.jupiter.api.Assertions.assertEquals;

import com.ibm.cuda.CudaError;
import com.ibm.cuda.CudaStream;
import com.ibm.cuda.support.Emulator;
import com.ibm.cuda.support.Hold;
import com.ibm.cuda.support.OwnJvm;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** A new stream may get the driver's stream of a closed one, and cannot tell. */
@SuppressWarnings("try")
class StreamReuseTest extends SequenceTest {
  @Test
  void aNewStreamHasItsOwnFlagsAndPriority() throws Exception {
    for (int round = 0; round < 12; round++) {
      int flags = round % 2;
      int priority = -(round % 3);
      try (CudaStream made = new CudaStream(device, flags, priority)) {
        assertEquals(flags, made.getFlags());
        assertEquals(priority, made.getPriority());
      }
    }
  }

  @Test
  @Tag("overlap")
  void aNewStreamIsNotBehindAClosedOnesWork() throws Exception {
    CudaStream first = new CudaStream(device);
    try (Hold hold = hold(first)) {
      first.close();
      CudaStream second = stream();
      sequence.fold(second, words, 3);
      second.synchronize();
      assertEquals(CudaError.Success, second.query());
    }
    words.verify();
  }

  @Test
  @Tag("emulator")
  @OwnJvm(emulator = true)
  void requestsShareOneStreamWhichGoesBackWhenIdle() throws Exception {
    prepare();
    long streams = Emulator.live("streams");
    long made = Emulator.calls("cuStreamCreateWithPriority");
    for (int request = 0; request < 20; request++) {
      try (CudaStream own = new CudaStream(device)) {
        sequence.fold(own, words, 2);
        own.synchronize();
      }
    }
    assertEquals(made + 1, Emulator.calls("cuStreamCreateWithPriority"));
    assertEventually("the stream is destroyed", () -> Emulator.live("streams") == streams);
    words.verify();
  }
}
