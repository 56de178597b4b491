package com.ibm.cuda.extensions;

import static com.ibm.cuda.support.CudaAssertions.assertClosed;
import static com.ibm.cuda.support.CudaAssertions.assertCode;
import static com.ibm.cuda.support.CudaAssertions.assertEventually;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;

import com.ibm.cuda.CudaBatch;
import com.ibm.cuda.CudaBuffer;
import com.ibm.cuda.CudaDevice;
import com.ibm.cuda.CudaError;
import com.ibm.cuda.CudaException;
import com.ibm.cuda.CudaGrid;
import com.ibm.cuda.CudaKernel.Parameters;
import com.ibm.cuda.CudaModule;
import com.ibm.cuda.CudaStream;
import com.ibm.cuda.Dim3;
import com.ibm.cuda.support.NeedsTwoDevices;
import com.ibm.cuda.support.Spin;
import com.ibm.cuda.support.Threads;
import java.time.Duration;
import java.util.List;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** What a program sees of a batch, on any driver. */
@SuppressWarnings("try")
class BatchTest extends SequenceTest {

  @ParameterizedTest
  @ValueSource(ints = {0, 1, 2, 3, 7, 8, 9, 31, 32, 33, 64, 65, 257, 3000})
  void runsEveryLaunchOnceAndInOrder(int launches) throws CudaException {
    for (int round = 0; round < 2; round++) {
      try (CudaBatch batch = stream.batch()) {
        sequence.run(random, stream, words, launches);
      }
      try (CudaBatch batch = device.batch()) {
        sequence.run(random, null, words, launches);
      }
    }
    words.verify();
  }

  @Test
  void loopsThatTakeTurnsKeepTheirOwnKernelsAndGetNewArguments() throws CudaException {
    for (int turn = 0; turn < 12; turn++) {
      runLoop(turn % 3, 8);
      runLoop(turn % 3, 70);
    }
    words.verify();
  }

  @Test
  void capturesArgumentsAtTheLaunch() throws CudaException {
    Parameters parameters = new Parameters(words.buffer, 0);
    try (CudaBatch batch = stream.batch()) {
      for (int value = 0; value < 50; value++) {
        sequence.fold.launch(new CudaGrid(1, 1, stream), parameters.set(1, value));
        words.expected[0] = words.expected[0] * 31 + value;
      }
      parameters.set(1, -1);
    }
    words.verify();
  }

  @Test
  void groupsStillInFlightKeepTheirArguments() throws CudaException {
    new Spin().launch(stream, Duration.ofMillis(50));
    for (int round = 0; round < 8; round++) {
      try (CudaBatch batch = stream.batch()) {
        sequence.run(random, stream, words, FEW);
      }
    }
    words.verify();
  }

  @Test
  void checksEachLaunchAtOnceAndCarriesOn() throws CudaException {
    CudaBuffer closed = buffer(4);
    closed.close();
    CudaGrid grid = new CudaGrid(1, 1, stream);
    List<CudaGrid> impossible =
        List.of(
            new CudaGrid(0, 1, stream),
            new CudaGrid(1, 4096, stream),
            new CudaGrid(new Dim3(1, 70_000), new Dim3(1), stream),
            new CudaGrid(1, 1, 1 << 20, stream));
    try (CudaBatch batch = stream.batch()) {
      sequence.fold(stream, words, 10);
      assertRefused(
          () -> sequence.fold.launch(grid, words.buffer),
          () -> sequence.fold.launch(grid, words.buffer, 1.5));
      assertClosed(() -> sequence.fold.launch(grid, closed, 1));
      for (CudaGrid bad : impossible) {
        assertCode(CudaError.InvalidValue, () -> sequence.fold.launch(bad, words.buffer, 1));
      }
      sequence.fold(stream, words, 10);
    }
    words.verify();
  }

  @Test
  void nestsAndIgnoresARepeatedClose() throws CudaException {
    try (CudaBatch outer = stream.batch()) {
      sequence.fold(stream, words, 10);
      CudaBatch inner = stream.batch();
      sequence.fold(stream, words, 11);
      inner.close();
      inner.close();
      sequence.fold(stream, words, 12);
    }
    sequence.fold(stream, words, 2);
    words.verify();
  }

  @Test
  void submitsWhatWasQueuedWhenTheBodyThrows() throws CudaException {
    assertThrows(
        ArithmeticException.class,
        () -> {
          try (CudaBatch batch = stream.batch()) {
            sequence.fold(stream, words, 10);
            throw new ArithmeticException();
          }
        });
    words.verify();
  }

  @Test
  void keepsAnotherThreadsLaunchesInOrder() throws CudaException {
    CudaBatch batch = own(stream.batch());
    sequence.fold(stream, words, 10);
    Threads.join(Threads.start(() -> sequence.fold(stream, words, 11)));
    sequence.fold(stream, words, 12);
    Threads.join(Threads.start(batch::close));
    words.verify();
  }

  @Test
  void anotherThreadsCopySeesTheQueuedLaunches() throws CudaException {
    try (CudaBatch batch = stream.batch()) {
      sequence.fold(stream, words, 10);
      Threads.join(Threads.start(words::verify));
    }
  }

  @Test
  void pollingSeesTheQueuedLaunchesThrough() throws Exception {
    CudaStream alone = nonBlockingStream();
    try (CudaBatch batch = alone.batch()) {
      sequence.fold(alone, words, 10);
      assertEventually("the stream is idle", () -> alone.query() == CudaError.Success);
      words.verify();
    }
  }

  @Test
  void aClosedBufferIsNotReusedUnderQueuedLaunches() throws CudaException {
    CudaStream alone = nonBlockingStream();
    Words successor;
    try (CudaBatch batch = alone.batch()) {
      sequence.run(random, alone, words, 10);
      words.close();
      successor = words();
    }
    device.synchronize();
    successor.verify();
  }

  @Test
  void queuedLaunchesOutliveTheirModule() throws CudaException {
    try (CudaBatch batch = stream.batch()) {
      for (int round = 0; round < 3; round++) {
        CudaModule module = own(Sequence.load(device));
        Sequence doomed = new Sequence(module);
        doomed.run(random, stream, words, 40);
        module.unload();
        assertClosed(() -> doomed.fold(stream, words, 1));
      }
      sequence.run(random, stream, words, 40);
    }
    words.verify();
  }

  @Test
  void queuedLaunchesOutliveTheirStream() throws CudaException {
    try (CudaBatch batch = stream.batch()) {
      sequence.fold(stream, words, 10);
      stream.close();
      assertClosed(() -> sequence.fold(stream, words, 1), stream::batch);
    }
    device.synchronize();
    words.verify();
  }

  @Test
  @NeedsTwoDevices
  void aCopyToAnotherDeviceSeesTheQueuedLaunches() throws CudaException {
    Words remote = own(new Words(new CudaDevice(1), WORDS));
    try (CudaBatch batch = device.batch()) {
      sequence.fold(null, words, 10);
      remote.buffer.copyFrom(words.buffer, 0, words.buffer.getLength());
      remote.expect(words.expected);
      remote.verify();
    }
  }

  @Test
  void threadsBatchOnTheirOwnStreamsWhileOthersForceSubmissions() {
    Threads.together(
        6,
        index -> {
          Random own = new Random(index);
          CudaStream mine = index % 2 == 0 ? stream() : nonBlockingStream();
          Words result = words();
          try (CudaBatch batch = mine.batch()) {
            for (int round = 0; round < 20; round++) {
              sequence.run(own, mine, result, 1 + own.nextInt(70));
              mine.synchronize();
              result.verify();
            }
          }
        });
  }

  @Test
  void aCallbackMayNotLaunchIntoABatch() throws CudaException {
    CompletableFuture<Integer> code = new CompletableFuture<>();
    try (CudaBatch batch = stream.batch()) {
      stream.addCallback(
          () -> {
            try {
              sequence.fold.launch(new CudaGrid(1, 1, stream), words.buffer, 1);
              code.complete(CudaError.Success);
            } catch (CudaException e) {
              code.complete(e.code);
            }
          });
      assertEquals(CudaError.NotPermitted, Threads.join(code));
    }
    words.verify();
  }
}
