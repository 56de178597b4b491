package com.ibm.cuda;

import java.lang.invoke.MethodHandles;
import java.lang.reflect.InvocationHandler;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.lang.reflect.Proxy;
import java.util.Arrays;

/** Implements an interface by launching a kernel. */
final class Binding implements InvocationHandler {
  private final CudaFunction function;

  private Binding(CudaFunction function) {
    this.function = function;
  }

  static <T> T create(CudaFunction function, Class<T> type) {
    Method method = launchMethod(type);
    try {
      Object[] samples =
          Arrays.stream(method.getParameterTypes())
              .skip(1)
              .map(parameter -> Structs.sample(parameter, 0))
              .toArray();
      Arguments types = Arguments.borrow(samples, 0);
      Native.functionCheckTypes(function.id, types.words, types.count, types.entries);
      types.release();
    } catch (IllegalArgumentException e) {
      throw new IllegalArgumentException(
          type.getName()
              + "."
              + method.getName()
              + " does not fit (the grid is not counted): "
              + e.getMessage(),
          e);
    }
    return type.cast(
        Proxy.newProxyInstance(
            type.getClassLoader(), new Class<?>[] {type}, new Binding(function)));
  }

  private static Method launchMethod(Class<?> type) {
    Method[] methods =
        Arrays.stream(type.getMethods())
            .filter(method -> Modifier.isAbstract(method.getModifiers()) && !isOfObject(method))
            .toArray(Method[]::new);
    if (!type.isInterface() || methods.length != 1) {
      throw new IllegalArgumentException(
          type.getName() + " must be an interface with exactly one abstract method");
    }
    Method method = methods[0];
    boolean declaresException =
        Arrays.stream(method.getExceptionTypes())
            .anyMatch(thrown -> thrown.isAssignableFrom(CudaException.class));
    if (method.getReturnType() != void.class
        || method.getParameterCount() == 0
        || method.getParameterTypes()[0] != CudaGrid.class
        || !declaresException) {
      throw new IllegalArgumentException(
          type.getName()
              + " must declare its method as: void "
              + method.getName()
              + "(CudaGrid grid, ...) throws CudaException"
              + (declaresException
                  ? ""
                  : "; in Kotlin, annotate it @Throws(CudaException::class)"));
    }
    return method;
  }

  /** An interface may declare {@code toString} and its like again. */
  private static boolean isOfObject(Method method) {
    return Arrays.stream(Object.class.getMethods())
        .anyMatch(
            own ->
                own.getName().equals(method.getName())
                    && Arrays.equals(own.getParameterTypes(), method.getParameterTypes()));
  }

  @Override
  public Object invoke(Object proxy, Method method, Object[] values) throws Throwable {
    if (Modifier.isAbstract(method.getModifiers())) {
      function.launch((CudaGrid) values[0], values, 1);
      return null;
    } else if (method.isDefault()) {
      return invokeDefault(proxy, method, values);
    }
    switch (method.getName()) {
      case "equals":
        return proxy == values[0];
      case "hashCode":
        return System.identityHashCode(proxy);
      default:
        return function.signature;
    }
  }

  private static Object invokeDefault(Object proxy, Method method, Object[] values)
      throws Throwable {
    Class<?> owner = method.getDeclaringClass();
    Module own = Binding.class.getModule();
    own.addReads(owner.getModule());
    if (owner.getModule().isOpen(owner.getPackageName(), own)) {
      MethodHandles.Lookup inside = MethodHandles.privateLookupIn(owner, MethodHandles.lookup());
      return inside
          .unreflectSpecial(method, owner)
          .asFixedArity()
          .bindTo(proxy)
          .invokeWithArguments(values);
    }
    // From Java 16, an exported interface need not be open.
    try {
      return InvocationHandler.class
          .getMethod("invokeDefault", Object.class, Method.class, Object[].class)
          .invoke(null, proxy, method, values);
    } catch (InvocationTargetException e) {
      throw e.getCause();
    }
  }
}
