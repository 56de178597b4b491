package com.ibm.cuda.support;

import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertThrowsExactly;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static org.junit.jupiter.api.Assertions.fail;

import com.ibm.cuda.CudaException;
import java.time.Duration;
import java.util.Locale;
import java.util.concurrent.Callable;
import org.junit.jupiter.api.function.Executable;

/** Assertions on the library's exceptions and on things that take a while. */
public final class CudaAssertions {
  private static final Duration PATIENCE = Duration.ofSeconds(20);

  private CudaAssertions() {}

  /** Asserts that a call throws a {@code CudaException} with the given code, and returns that. */
  public static CudaException assertCode(int code, Executable call) {
    CudaException thrown = assertThrows(CudaException.class, call, "expected code " + code);
    if (thrown.code != code) {
      fail(
          "expected code " + code + " but was " + thrown.code + ": " + thrown.getMessage(), thrown);
    }
    return thrown;
  }

  /** Asserts that each call is refused because an object that it needs is closed. */
  public static void assertClosed(Executable... calls) {
    for (int i = 0; i < calls.length; i++) {
      IllegalStateException thrown =
          assertThrowsExactly(IllegalStateException.class, calls[i], "call " + i);
      assertFalse(String.valueOf(thrown.getMessage()).contains("panic"), thrown::getMessage);
    }
  }

  /** Asserts that an exception's message holds each fact, in either case. */
  public static void assertMentions(Throwable thrown, Object... facts) {
    assertMentions(String.valueOf(thrown.getMessage()), facts);
  }

  /** Asserts that a text holds each fact, in either case. */
  public static void assertMentions(String text, Object... facts) {
    for (Object fact : facts) {
      assertTrue(
          text.toLowerCase(Locale.ROOT).contains(fact.toString().toLowerCase(Locale.ROOT)),
          () -> "'" + fact + "' is missing from: " + text);
    }
  }

  /** Polls a condition until it holds, and fails if it never does. */
  public static void assertEventually(String what, Callable<Boolean> condition) throws Exception {
    long start = System.nanoTime();
    while (!condition.call()) {
      assertTrue(System.nanoTime() - start < PATIENCE.toNanos(), "gave up waiting until " + what);
      Thread.sleep(5);
    }
  }

  /** Like {@link #assertEventually}, with a garbage collection before each poll. */
  public static void assertEventuallyAfterGc(String what, Callable<Boolean> condition)
      throws Exception {
    assertEventually(
        what,
        () -> {
          System.gc();
          return condition.call();
        });
  }
}
