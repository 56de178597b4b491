package dev.ferrocuda.foreign;

import com.ibm.cuda.CudaException;
import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.FutureTask;

/**
 * Keeps a segment's arena from being closed.
 *
 * <p>The JDK does that only for the arguments of a native function, while it runs. So the segment
 * is passed to a native function that does nothing but call back into Java.
 */
final class Arenas {
  interface Action {
    void run() throws CudaException;
  }

  /** What the native function runs. A virtual thread cannot move under its frame. */
  private static final ThreadLocal<Runnable> TASK = new ThreadLocal<>();

  private static final MethodHandle RUN_TASK = nativeFunction();

  /** The kinds of scope that cannot be closed: the global one, and that of a direct buffer. */
  private static final List<Class<?>> ENDLESS_SCOPES =
      List.of(
          Arena.global().scope().getClass(),
          MemorySegment.ofBuffer(ByteBuffer.allocateDirect(1)).scope().getClass());

  /** Never started, and so the owner of no arena. */
  private static final Thread STRANGER =
      Thread.ofPlatform().inheritInheritableThreadLocals(false).unstarted(() -> {});

  private Arenas() {}

  private static boolean isEndless(MemorySegment segment) {
    return ENDLESS_SCOPES.contains(segment.scope().getClass());
  }

  private static boolean isConfined(MemorySegment segment) {
    return !segment.isAccessibleBy(STRANGER);
  }

  /** Its target names no class of this library, or the JVM would keep the class loader for good. */
  @SuppressWarnings("restricted")
  private static MethodHandle nativeFunction() {
    MethodHandle target;
    try {
      MethodHandles.Lookup lookup = MethodHandles.publicLookup();
      MethodHandle task =
          lookup
              .findVirtual(ThreadLocal.class, "get", MethodType.methodType(Object.class))
              .bindTo(TASK)
              .asType(MethodType.methodType(Runnable.class));
      MethodHandle run =
          lookup.findVirtual(Runnable.class, "run", MethodType.methodType(void.class));
      target =
          MethodHandles.dropArguments(
              MethodHandles.filterReturnValue(task, run), 0, MemorySegment.class);
    } catch (ReflectiveOperationException e) {
      throw new LinkageError(e.getMessage(), e);
    }
    Linker linker = Linker.nativeLinker();
    FunctionDescriptor takesAddress = FunctionDescriptor.ofVoid(ValueLayout.ADDRESS);
    return linker.downcallHandle(
        linker.upcallStub(target, takesAddress, Arena.ofAuto()), takesAddress);
  }

  /** Runs an action on this thread, and keeps the arena of a native segment open meanwhile. */
  static void keepOpen(MemorySegment segment, Action action) throws CudaException {
    // No other thread can close these. Without the native frame, a virtual thread can park.
    if (isEndless(segment) || isConfined(segment)) {
      action.run();
      return;
    }
    // An exception that reached the native function would end the JVM, and a task catches them all.
    FutureTask<?> task =
        new FutureTask<>(
            () -> {
              action.run();
              return null;
            });
    TASK.set(task);
    try {
      RUN_TASK.invokeExact(segment);
    } catch (Throwable refusal) {
      throw Failures.rethrow(refusal);
    } finally {
      TASK.remove();
    }
    if (task.state() == FutureTask.State.FAILED) {
      throw Failures.rethrow(task.exceptionNow());
    }
  }

  /** Keeps the arena of a native segment open, on a thread of its own, until the result is run. */
  static Runnable keepOpenUntilRun(MemorySegment segment) throws CudaException {
    if (isEndless(segment)) {
      return () -> {};
    }
    if (isConfined(segment)) {
      throw new IllegalArgumentException(
          "memory of a confined arena cannot be pinned, because nothing could keep the arena from"
              + " freeing it under a copy; use a shared arena, or allocatePinned");
    }
    CompletableFuture<Throwable> refusal = new CompletableFuture<>();
    CompletableFuture<Void> released = new CompletableFuture<>();
    CompletableFuture<Void> ended = new CompletableFuture<>();
    Runnable hold =
        () -> {
          try {
            keepOpen(
                segment,
                () -> {
                  refusal.complete(null);
                  released.join();
                });
          } catch (Throwable e) {
            refusal.complete(e);
          }
          ended.complete(null);
        };
    Thread.ofPlatform().name("ferrocuda-pinning").daemon().start(hold);
    if (refusal.join() != null) {
      throw Failures.rethrow(refusal.join());
    }
    return () -> {
      released.complete(null);
      ended.join();
    };
  }
}
