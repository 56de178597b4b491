package com.ibm.cuda.support;

import java.lang.reflect.Constructor;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.util.Arrays;

/**
 * The main class behind {@link Jvm#method}: takes a class, a method and that method's arguments.
 */
final class MethodRunner {
  private MethodRunner() {}

  public static void main(String[] args) throws ReflectiveOperationException {
    Class<?> type = Class.forName(args[0]);
    Object[] arguments = Arrays.copyOfRange(args, 2, args.length, Object[].class);
    Class<?>[] parameters = new Class<?>[arguments.length];
    Arrays.fill(parameters, String.class);
    Method method = type.getDeclaredMethod(args[1], parameters);
    method.setAccessible(true);
    try {
      method.invoke(Modifier.isStatic(method.getModifiers()) ? null : create(type), arguments);
    } catch (InvocationTargetException e) {
      e.getCause().printStackTrace();
      Runtime.getRuntime().halt(1);
    }
  }

  private static Object create(Class<?> type) throws ReflectiveOperationException {
    Constructor<?> constructor = type.getDeclaredConstructor();
    constructor.setAccessible(true);
    return constructor.newInstance();
  }
}
