package com.ibm.cuda.extensions;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import com.ibm.cuda.CudaStream;
import com.ibm.cuda.support.Emulator;
import com.ibm.cuda.support.Jvm;
import com.ibm.cuda.support.Queueing;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** What turns the queue off, and how {@link Cuda#describe} says so. */
@Tag("emulator")
class QueueSwitchTest extends QueueingTest {
  private static final List<String> VARIABLES =
      List.of(
          "CUDA_LAUNCH_BLOCKING",
          "NV_SANITIZER_INJECTION_PORT_BASE",
          "NV_NSIGHT_INJECTION_PORT_BASE",
          "NV_COMPUTE_PROFILER_PERFWORKS_DIR",
          "NSYS_PROFILING_SESSION_ID",
          "CUDA_INJECTION64_PATH");

  @Test
  void isOnUnlessTurnedOff() throws Exception {
    child("expectOn").succeeds();
    child("expectOn")
        .property("ferrocuda.queue", true)
        .environment("CUDA_LAUNCH_BLOCKING", 0)
        .succeeds();
  }

  @Test
  void thePropertyTurnsItOff() throws Exception {
    child("expectOff", "ferrocuda.queue").property("ferrocuda.queue", false).succeeds();
  }

  @ParameterizedTest
  @CsvSource({
    "CUDA_LAUNCH_BLOCKING, 1, CUDA_LAUNCH_BLOCKING",
    "NV_SANITIZER_INJECTION_PORT_BASE, 49152, compute-sanitizer",
    "NV_NSIGHT_INJECTION_PORT_BASE, 49152, Nsight",
    "NV_COMPUTE_PROFILER_PERFWORKS_DIR, perfworks, Nsight",
    "NSYS_PROFILING_SESSION_ID, 1000, Nsight",
    "CUDA_INJECTION64_PATH, libToolsInjection64.so, Nsight|compute-sanitizer"
  })
  void aToolTurnsItOff(String variable, String value, String reason) throws Exception {
    child("expectOff", reason).environment(variable, value).succeeds();
  }

  private static Jvm child(String method, String... arguments) {
    Jvm jvm = Jvm.method(QueueSwitchTest.class, method, arguments).onEmulator();
    VARIABLES.forEach(variable -> jvm.environment(variable, null));
    return jvm.property("ferrocuda.queue", null);
  }

  void expectOn() throws Exception {
    assertEquals(List.of(Queueing.ON, Queueing.ON), List.of(Queueing.of(0), Queueing.of(1)));
    prepare();
    assertQueues(stream);
  }

  void expectOff(String reason) throws Exception {
    for (String given : List.of(Queueing.of(0), Queueing.of(1))) {
      assertTrue(given.matches(".*(" + reason + ").*"), given);
    }
    prepare();
    for (CudaStream target : everyKindOfStream()) {
      assertQueuesNothing(target);
    }
    words.verify();
    assertEquals(0, Emulator.calls("cuGraphLaunch"));
  }
}
