package com.ibm.cuda.contract;

import static com.ibm.cuda.contract.Fixtures.assertStores;
import static com.ibm.cuda.support.CudaAssertions.assertMentions;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertInstanceOf;
import static org.junit.jupiter.api.Assertions.assertThrows;

import com.ibm.cuda.CudaFunction;
import com.ibm.cuda.CudaModule;
import com.ibm.cuda.support.Backend;
import com.ibm.cuda.support.DeviceTest;
import com.ibm.cuda.support.Jvm;
import com.ibm.cuda.support.Kernels;
import java.lang.reflect.Field;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** The boundary between Java and Rust, which only reflection reaches. */
class NativeBridgeTest extends DeviceTest {
  private static final long UNKNOWN_KIND = 0xff;

  /** Registering a native compares its whole signature, so each one that is registered links. */
  @Test
  @Tag("emulator")
  void everyNativeMethodIsRegisteredWhenTheLibraryLoads() throws Exception {
    String log =
        Jvm.launching("-verbose:jni", "-jar", Backend.jarFile().toString()).onEmulator().succeeds();
    List<String> declared =
        Reflect.libraryClasses().stream()
            .flatMap(type -> Stream.of(type.getDeclaredMethods()))
            .filter(method -> Modifier.isNative(method.getModifiers()))
            .map(method -> method.getDeclaringClass().getName() + "." + method.getName())
            .sorted()
            .collect(Collectors.toList());
    List<String> registered =
        Pattern.compile("Registering JNI native method (com\\.ibm\\.cuda\\.[\\w.$]+)")
            .matcher(log)
            .results()
            .map(match -> match.group(1))
            .sorted()
            .collect(Collectors.toList());
    assertFalse(declared.isEmpty());
    assertEquals(declared, registered);
  }

  @Test
  void panicBecomesAnExceptionAndTheLibraryCarriesOn() throws Exception {
    CudaModule module = Kernels.load(device, "contract");
    Field id = CudaFunction.class.getDeclaredField("id");
    id.setAccessible(true);
    long function = id.getLong(module.getFunction("store"));
    Method launch =
        Stream.of(Class.forName("com.ibm.cuda.Native").getDeclaredMethods())
            .filter(method -> method.getName().equals("launch"))
            .findAny()
            .orElseThrow();
    launch.setAccessible(true);
    long[] words = {UNKNOWN_KIND, 0, 0, UNKNOWN_KIND, 0, 0};
    Throwable thrown =
        assertThrows(
                InvocationTargetException.class,
                () ->
                    launch.invoke(
                        null, function, 0L, words, 2, 2, 1, 1, 1, 1, 1, 1, 0, false, 0, 0, 0,
                        false))
            .getCause();
    assertMentions(assertInstanceOf(IllegalStateException.class, thrown), "unknown kind");
    assertStores(module);
  }
}
