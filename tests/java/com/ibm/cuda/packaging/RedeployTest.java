package com.ibm.cuda.packaging;

import static com.ibm.cuda.support.CudaAssertions.assertEventually;
import static com.ibm.cuda.support.CudaAssertions.assertEventuallyAfterGc;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;

import com.ibm.cuda.CudaBuffer;
import com.ibm.cuda.CudaDevice;
import com.ibm.cuda.CudaStream;
import com.ibm.cuda.support.Backend;
import com.ibm.cuda.support.OwnJvm;
import com.ibm.cuda.support.Threads;
import java.io.File;
import java.io.IOException;
import java.lang.ref.Reference;
import java.lang.ref.WeakReference;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Files;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.Callable;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** An application that has closed its objects leaves no thread, and its loader can be collected. */
@Tag("slow")
final class RedeployTest {
  private static final int DEPLOYMENTS = 10;

  @Test
  @OwnJvm(seconds = 110)
  void loadersAreCollectedAndTheirThreadsEnd() throws Exception {
    Set<Thread> before = Thread.getAllStackTraces().keySet();
    List<Reference<ClassLoader>> loaders = new ArrayList<>();
    for (int i = 0; i < DEPLOYMENTS; i++) {
      // This thread outlives each application, as a server's threads do.
      loaders.add(deploy());
    }
    assertCollected(loaders);
    assertEventuallyAfterGc("only the driver's threads are left", () -> hasOnly(before));
    assertEventually("the native threads end", () -> libraryThreads().isEmpty());
    assertEquals(0, ProcessHandle.current().children().count());

    // The driver's thread was attached to the JVM by a copy of the library that is now unloaded.
    assertCollected(List.of(deploy()));
  }

  @Test
  @OwnJvm
  void aThreadThatOutlivesTheLoaderEndsSafely() throws Exception {
    Threads.join(Threads.start(() -> assertCollected(List.of(deploy()))));
    assertEventuallyAfterGc("the native threads end", () -> libraryThreads().isEmpty());
  }

  @Test
  @OwnJvm
  void aSharedLibraryKeepsNothingOfTheApplicationThatStartedItsThreads() throws Exception {
    List<CudaBuffer> opened = new ArrayList<>();
    ClassLoader library = CudaBuffer.class.getClassLoader();
    Reference<ClassLoader> loader =
        inLoader(
            new URLClassLoader(new URL[0], library),
            () -> opened.add(new CudaBuffer(Backend.device(), 4)));
    assertCollected(List.of(loader));
    assertFalse(libraryThreads().isEmpty(), "an open buffer is watched");
    opened.get(0).close();
  }

  @Test
  @OwnJvm
  void threadsEndWithoutACollectionAndComeBack() throws Exception {
    CudaDevice device = Backend.device();
    for (int round = 0; round < 2; round++) {
      try (CudaStream stream = new CudaStream(device);
          CudaBuffer buffer = new CudaBuffer(device, 32 << 20)) {
        buffer.copyFrom(new byte[32 << 20]);
        Threads.join(stream.whenDone());
        Set<String> expected = new HashSet<>(Set.of("ferrocuda-clean", "ferrocuda-compl"));
        if (Runtime.getRuntime().availableProcessors() > 1) {
          expected.add("ferrocuda-copy");
        }
        assertEventually(expected + " run", () -> libraryThreads().containsAll(expected));
      }
      assertEventually("the threads end", () -> libraryThreads().isEmpty());
    }
  }

  private static Reference<ClassLoader> deploy() throws Exception {
    URL[] path = {Backend.jarFile().toUri().toURL(), Commands.testClasses().toUri().toURL()};
    URLClassLoader loader = new URLClassLoader(path, ClassLoader.getPlatformClassLoader());
    Class<?> main = loader.loadClass(TidyApplication.class.getName());
    Callable<?> application = (Callable<?>) main.getConstructor().newInstance();
    return inLoader(loader, () -> assertEquals(TidyApplication.ANSWER, application.call()));
  }

  /** Runs a task with a context class loader, which it then closes. */
  private static Reference<ClassLoader> inLoader(URLClassLoader loader, Threads.Task task)
      throws Exception {
    Thread thread = Thread.currentThread();
    ClassLoader previous = thread.getContextClassLoader();
    try (loader) {
      thread.setContextClassLoader(loader);
      task.run();
    } finally {
      thread.setContextClassLoader(previous);
    }
    return new WeakReference<>(loader);
  }

  private static void assertCollected(List<Reference<ClassLoader>> loaders) throws Exception {
    assertEventuallyAfterGc(
        "the class loaders are collected",
        () -> loaders.stream().allMatch(loader -> loader.get() == null));
  }

  private static boolean hasOnly(Set<Thread> before) {
    return Thread.getAllStackTraces().keySet().stream()
        .allMatch(thread -> before.contains(thread) || thread.getName().equals("cuda4j-callback"));
  }

  /** The names of the library's threads, Java's and Rust's, cut to the length that Linux keeps. */
  private static Set<String> libraryThreads() {
    Set<String> names = new HashSet<>();
    for (File thread : new File("/proc/self/task").listFiles()) {
      try {
        names.add(Files.readString(thread.toPath().resolve("comm")).strip());
      } catch (IOException ended) {
        // A thread that has ended since the listing does not count.
      }
    }
    names.removeIf(name -> !name.startsWith("ferrocuda-"));
    return names;
  }
}
