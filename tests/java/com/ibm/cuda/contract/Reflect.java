package com.ibm.cuda.contract;

import com.ibm.cuda.Cuda;
import com.ibm.cuda.CudaException;
import com.ibm.cuda.support.Backend;
import java.io.IOException;
import java.lang.reflect.InvocationTargetException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.jar.JarEntry;
import java.util.jar.JarFile;

/** Reflective calls that throw what the method threw. */
final class Reflect {
  private Reflect() {}

  /** Calls the public method of {@code type} with exactly the given parameter types. */
  static Object call(
      Class<?> type, String name, List<Class<?>> parameters, Object target, Object... arguments)
      throws CudaException {
    try {
      return type.getMethod(name, parameters.toArray(new Class<?>[0])).invoke(target, arguments);
    } catch (InvocationTargetException e) {
      if (e.getCause() instanceof CudaException) {
        throw (CudaException) e.getCause();
      }
      if (e.getCause() instanceof RuntimeException) {
        throw (RuntimeException) e.getCause();
      }
      throw new AssertionError(e.getCause());
    } catch (ReflectiveOperationException e) {
      throw new LinkageError(type.getName() + "." + name, e);
    }
  }

  /** Returns every class of the library's package in the jar, not initialized. */
  static List<Class<?>> libraryClasses() throws IOException, ClassNotFoundException {
    List<Class<?>> classes = new ArrayList<>();
    try (JarFile jar = new JarFile(Backend.jarFile().toFile())) {
      for (JarEntry entry : Collections.list(jar.entries())) {
        String name = entry.getName();
        if (name.startsWith("com/") && name.endsWith(".class")) {
          classes.add(
              Class.forName(
                  name.replaceFirst("\\.class$", "").replace('/', '.'),
                  false,
                  Cuda.class.getClassLoader()));
        }
      }
    }
    return classes;
  }
}
