package com.ibm.cuda.extensions;

import static com.ibm.cuda.support.CudaAssertions.assertCode;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertInstanceOf;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import com.ibm.cuda.CudaBatch;
import com.ibm.cuda.CudaEvent;
import com.ibm.cuda.CudaException;
import com.ibm.cuda.CudaGraph;
import com.ibm.cuda.CudaGrid;
import com.ibm.cuda.CudaStream;
import com.ibm.cuda.support.OwnJvm;
import com.ibm.cuda.support.Spin;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** How a kernel's fault reaches the users of batches, graphs and futures. */
@Tag("fault")
@SuppressWarnings("try")
class FaultTest extends ExtensionTest {
  private static final int ILLEGAL_ADDRESS = 700;

  @Test
  @OwnJvm
  void futuresFailWithTheFaultOfABatchedLaunch() throws Exception {
    Sequence sequence = sequence();
    Words words = words();
    CudaStream stream = stream();
    CudaEvent event = event();
    CudaGraph graph = stream.record(() -> sequence.fold(stream, words, 3));
    Spin spin = new Spin();

    // The delay lets everything be queued before the fault happens.
    spin.launch(stream, Duration.ofMillis(400));
    try (CudaBatch batch = stream.batch()) {
      sequence.fold(stream, words, 7);
      sequence.fold.launch(new CudaGrid(1, 1, stream), null, 1);
    }
    event.record(stream);
    List.of(stream.whenDone(), event.whenDone()).forEach(FaultTest::assertFailsWithTheFault);

    assertFailsWithTheFault(stream.whenDone());
    assertFailsWithTheFault(event.whenDone());
    assertCode(ILLEGAL_ADDRESS, () -> graph.launch(stream));
    assertCode(ILLEGAL_ADDRESS, () -> words.fillAsync(1, stream));
    assertCode(
        ILLEGAL_ADDRESS,
        () -> {
          try (CudaBatch batch = stream.batch()) {
            sequence.fold(stream, words, 8);
          }
        });
  }

  private static void assertFailsWithTheFault(CompletableFuture<Void> future) {
    ExecutionException failure =
        assertThrows(ExecutionException.class, () -> future.get(20, TimeUnit.SECONDS));
    CudaException fault = assertInstanceOf(CudaException.class, failure.getCause());
    assertEquals(ILLEGAL_ADDRESS, fault.code, fault::getMessage);
    assertTrue(fault.isFatal());
  }
}
