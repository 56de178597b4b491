package com.ibm.cuda.contract;

import static com.ibm.cuda.support.CudaAssertions.assertCode;
import static com.ibm.cuda.support.CudaAssertions.assertMentions;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.assertAll;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertThrowsExactly;

import com.ibm.cuda.CudaBuffer;
import com.ibm.cuda.CudaDevice;
import com.ibm.cuda.CudaException;
import com.ibm.cuda.CudaGrid;
import com.ibm.cuda.CudaKernel;
import com.ibm.cuda.CudaModule;
import com.ibm.cuda.CudaStream;
import com.ibm.cuda.support.Backend;
import com.ibm.cuda.support.Hold;
import com.ibm.cuda.support.Kernels;
import com.ibm.cuda.support.Threads;
import java.util.UUID;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.stream.Stream;
import org.junit.jupiter.api.function.Executable;

/** The kernels and images that several contract tests use. */
final class Fixtures {
  static final CudaGrid ONE_THREAD = new CudaGrid(1, 1);
  static final int KIB = 1 << 10;
  static final int MIB = 1 << 20;
  static final long GIB = 1L << 30;

  /** The driver's codes that have no constant, as the library reports them. */
  static final int INVALID_PTX = -218;

  static final int NOT_FOUND = -500;

  /** The line of {@link #badPtx} that holds its mistake. */
  static final int BAD_LINE = 13;

  static final String BAD_INSTRUCTION = "frobnicate";

  private Fixtures() {}

  /** Returns a kernel of contract.cu. */
  static CudaKernel kernel(String name) throws CudaException {
    return Kernels.shared("contract", name);
  }

  /** Returns the kernel store(int *out, int value), launched once so that a launch only queues. */
  static CudaKernel warmStore() throws CudaException {
    CudaKernel store = kernel("store");
    try (CudaBuffer out = new CudaBuffer(Backend.device(), Integer.BYTES)) {
      store.launch(ONE_THREAD, out, 0);
    }
    return store;
  }

  static CudaGrid oneThreadOn(CudaStream stream) {
    return new CudaGrid(1, 1, stream);
  }

  static byte[] image(String file) {
    return Kernels.bytes("images/" + file);
  }

  /** Returns a module's text with the one kernel store(int *out, int value). */
  static String storePtx() {
    return Kernels.text("images/store.ptx");
  }

  /**
   * Returns {@link #storePtx} in a form that the driver cannot have in its cache of compiled code.
   */
  static byte[] uncachedPtx() {
    return utf8(
        storePtx()
            + ".visible .entry unique"
            + UUID.randomUUID().toString().replace('-', '_')
            + "()\n{\n\tret;\n}\n");
  }

  static byte[] badPtx() {
    return utf8(storePtx().replace("st.global", BAD_INSTRUCTION + ".global"));
  }

  static byte[] utf8(String text) {
    return text.getBytes(UTF_8);
  }

  /** Launches a kernel that takes (int *out, int value) and returns what it wrote. */
  static int run(CudaDevice device, CudaKernel kernel, int value) throws CudaException {
    try (CudaBuffer out = new CudaBuffer(device, Integer.BYTES)) {
      out.fillInt(0, 1);
      kernel.launch(ONE_THREAD, out, value);
      return firstInt(out);
    }
  }

  /** Asserts that a module's kernel store works, and unloads the module. */
  static void assertStores(CudaModule module) throws CudaException {
    try (module) {
      assertEquals(1234567, run(Backend.device(), new CudaKernel(module, "store"), 1234567));
    }
  }

  static int firstInt(CudaBuffer buffer) throws CudaException {
    int[] value = new int[1];
    buffer.copyTo(value);
    return value[0];
  }

  /** Asserts that each call throws exactly the given class. */
  static void assertAllThrow(Class<? extends Throwable> type, Executable... calls) {
    for (int i = 0; i < calls.length; i++) {
      assertThrowsExactly(type, calls[i], "call " + i);
    }
  }

  /** Asserts that each call throws a {@code CudaException} with the given code. */
  static void assertAllGive(int code, Executable... calls) {
    assertAll(Stream.of(calls).map(call -> () -> assertCode(code, call)));
  }

  /** Asserts that a call throws exactly the given class, with facts in its message. */
  static void assertRefused(Class<? extends Throwable> type, Executable call, Object... facts) {
    assertMentions(assertThrowsExactly(type, call), facts);
  }

  /**
   * Asserts that a call does not return while a stream is held, then releases that and lets the
   * call end.
   */
  static void assertWaitsFor(Hold hold, Threads.Task call) {
    try (hold) {
      Future<?> pending = Threads.start(call);
      assertThrows(TimeoutException.class, () -> pending.get(100, TimeUnit.MILLISECONDS));
      hold.release();
      Threads.join(pending);
    }
  }
}
