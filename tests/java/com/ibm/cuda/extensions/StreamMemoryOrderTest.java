package com.ibm.cuda.extensions;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;

import com.ibm.cuda.CudaBuffer;
import com.ibm.cuda.CudaDevice;
import com.ibm.cuda.CudaError;
import com.ibm.cuda.CudaException;
import com.ibm.cuda.CudaGraph;
import com.ibm.cuda.CudaStream;
import com.ibm.cuda.support.DeviceTest;
import com.ibm.cuda.support.Emulator;
import com.ibm.cuda.support.Hold;
import com.ibm.cuda.support.OwnJvm;
import com.ibm.cuda.support.Spin;
import com.ibm.cuda.support.Threads;
import java.time.Duration;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** What stream memory waits for beside other libraries, threads, devices and closed streams. */
@SuppressWarnings("try")
class StreamMemoryOrderTest extends DeviceTest {
  private static final Duration A_WHILE = Duration.ofMillis(50);
  private static final int MIB = 1 << 20;

  @Test
  void itMovesBehindAnotherLibrarysWorkOnItsStream() throws CudaException {
    CudaStream owner = nonBlockingStream();
    CudaBuffer memory = own(owner.allocate(4));
    memory.copyFrom(new int[1]);
    CudaBuffer theirMemory = own(CudaBuffer.wrap(device, memory.getAddress(), 4));
    CudaStream theirStream = own(CudaStream.wrap(device, owner.getHandle()));
    new Spin().launch(theirStream, A_WHILE);
    theirMemory.fillIntAsync(7, 1, theirStream);
    assertArrayEquals(new int[] {7}, intsOf(memory.on(nonBlockingStream())));
  }

  @Test
  void itsAddressIsValidOnAnyStream() throws CudaException {
    CudaStream owner = nonBlockingStream();
    new Spin().launch(owner, A_WHILE);
    CudaBuffer theirs = own(CudaBuffer.wrap(device, own(owner.allocate(4)).getAddress(), 4));
    theirs.fillInt(7, 1);
    assertArrayEquals(new int[] {7}, intsOf(theirs));
  }

  @Test
  @OwnJvm(settings = "MEMORY=" + 256 * MIB)
  void aBusyClosedStreamKeepsOnlyItsOwnMemory() throws CudaException {
    CudaStream slow = nonBlockingStream();
    try (Hold hold = Hold.on(slow)) {
      CudaBuffer stuck = slow.allocate(MIB);
      slow.close();
      stuck.close();
      for (int request = 0; request < 40; request++) {
        CudaStream stream = nonBlockingStream();
        try (CudaBuffer memory = stream.allocate(32 * MIB)) {
          memory.fillInt(request, 1);
          assertEquals(request, intsOf(memory.slice(0, 4))[0]);
          stream.close();
        }
      }
    }
  }

  @Test
  @Tag("overlap")
  void closingWhatTheDefaultStreamHasFinishedWithOrdersNoStreams() throws CudaException {
    CudaStream request = stream();
    CudaBuffer memory = own(request.allocate(4));
    buffer(4).copyFrom(memory, 0, 4);
    device.synchronize();
    try (Hold hold = Hold.on(stream())) {
      memory.close();
      assertEquals(4, bytesOf(own(request.allocate(4))).length);
    }
  }

  @Test
  @Tag("overlap")
  void aFillDoesNotWaitForAnotherThreadsDownload() throws Exception {
    CudaStream owner = nonBlockingStream();
    for (int bytes : new int[] {4, MIB}) {
      CudaBuffer memory = own(owner.allocate(bytes));
      memory.fillInt(1, 1);
      assertEquals(1, intsOf(memory)[0]);
      try (Hold hold = Hold.on(owner)) {
        var download = Threads.start(() -> memory.copyTo(new byte[bytes]));
        Thread.sleep(A_WHILE.toMillis());
        memory.fillIntAsync(2, 1, owner);
        hold.release();
        Threads.join(download);
      }
      assertEquals(2, intsOf(memory)[0]);
    }
  }

  @Test
  void viewsCanBeClosedInsideARecording() throws CudaException {
    CudaStream stream = stream();
    CudaBuffer plain = bufferOf(new byte[8]);
    CudaBuffer memory = own(stream.allocate(8));
    CudaGraph.Recording body =
        () -> {
          try (CudaBuffer second = memory.atOffset(4);
              CudaBuffer target = plain.on(stream)) {
            second.fillInt(5, 1);
            target.copyFrom(second, 0, 4);
          }
        };
    own(stream.record(body)).launch(stream);
    assertArrayEquals(new int[] {5, 0}, intsOf(plain));
  }

  @Test
  @OwnJvm(emulator = true)
  void itOutlivesAFaultOfTheDeviceThatReadItLast() throws CudaException {
    CudaBuffer memory = stream().allocate(4);
    memory.fillInt(7, 1);
    CudaDevice second = new CudaDevice(1);
    new CudaBuffer(second, 4).copyFrom(memory, 0, 4);
    second.synchronize();
    Emulator.failCall("cuCtxSynchronize", 0, 719);
    assertEquals(
        CudaError.LaunchFailure, assertThrows(CudaException.class, second::synchronize).code);
    assertArrayEquals(new int[] {7}, intsOf(memory));
    memory.close();
    device.synchronize();
    assertEquals(1, Emulator.live("poolAllocations"), "the second device's buffer alone");
  }
}
