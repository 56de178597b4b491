package com.ibm.cuda.extensions;

import com.ibm.cuda.CudaBuffer;
import com.ibm.cuda.CudaException;
import com.ibm.cuda.CudaStream;
import com.ibm.cuda.support.Hold;
import com.ibm.cuda.support.Threads;
import java.lang.reflect.Method;
import java.util.concurrent.Future;

/**
 * A base for tests of memory that belongs to a stream. They use non-blocking streams, so that any
 * order between two streams is the library's doing.
 */
@SuppressWarnings("try")
abstract class StreamMemoryFixture extends SequenceTest {
  static final int MIB = 1 << 20;

  /** Runs a test method between its set-up and its tear-down, without JUnit. */
  final void runAlone(Method test) throws Exception {
    prepare();
    test.invoke(this);
    closeOwned();
  }

  /** Allocates a stream's memory, which is closed after the test. */
  final CudaBuffer memory(CudaStream owner, long bytes) throws CudaException {
    return own(owner.allocate(bytes));
  }

  /** Allocates one int of a stream's memory, and waits until it is 0. */
  final CudaBuffer zero(CudaStream owner) throws CudaException {
    CudaBuffer word = memory(owner, Integer.BYTES);
    word.fillInt(0, 1);
    owner.synchronize();
    return word;
  }

  /** Launches a kernel that multiplies the first int by 31 and adds a value. */
  final void fold(CudaStream target, CudaBuffer word, int value) throws CudaException {
    sequence.fold.launch(ONE_THREAD.withStream(target), word, value);
  }

  static int first(CudaBuffer buffer) throws CudaException {
    return intsOf(buffer)[0];
  }

  /**
   * Submits work to a held stream, and gives a call that may wait for it time to overtake it on
   * another thread.
   */
  static void race(CudaStream held, Threads.Task earlier, Threads.Task later) throws Exception {
    Future<?> call;
    try (Hold hold = hold(held)) {
      earlier.run();
      call = Threads.start(later);
      letUnheldWorkRun();
    }
    Threads.join(call);
  }

  /** Pauses for long enough that work which wrongly ignores a hold gets done. */
  static void letUnheldWorkRun() throws InterruptedException {
    Thread.sleep(30);
  }
}
