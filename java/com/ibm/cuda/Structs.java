package com.ibm.cuda;

import java.lang.invoke.MethodType;
import java.lang.reflect.Array;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.util.Arrays;
import java.util.Map;

/**
 * Turns records and arrays into {@link CudaStruct}s. Records are newer than this library's Java.
 */
final class Structs {
  /** For each boxed type, a value that only parameters of that kind accept. */
  private static final Map<Class<?>, Object> SAMPLES =
      Map.of(
          Boolean.class,
          true,
          Byte.class,
          (byte) 1,
          Short.class,
          (short) 1,
          Character.class,
          (char) 1,
          Integer.class,
          1,
          Long.class,
          1L,
          Float.class,
          1f,
          Double.class,
          1.0,
          CudaBuffer.class,
          Arguments.Placeholder.SOME_BUFFER,
          CudaArray.class,
          Arguments.Placeholder.SOME_BUFFER);

  private static final ClassValue<Method[]> ACCESSORS =
      new ClassValue<>() {
        @Override
        protected Method[] computeValue(Class<?> type) {
          return findAccessors(type);
        }
      };

  private static final ClassValue<Integer> NAMES =
      new ClassValue<>() {
        @Override
        protected Integer computeValue(Class<?> type) {
          String[] names =
              Arrays.stream(ACCESSORS.get(type)).map(Method::getName).toArray(String[]::new);
          // Without the native library nothing can be launched.
          return NativeLibrary.isLoaded() ? Native.registerFieldNames(names) : 0;
        }
      };

  /** Null on a Java without records. */
  private static final Class<?> RECORD =
      Class.forName(Object.class.getModule(), "java.lang.Record");

  private Structs() {}

  private static boolean isRecord(Class<?> type) {
    return RECORD != null && type.getSuperclass() == RECORD;
  }

  /** Returns the id by which Rust knows the names of a record's fields. */
  static int namesOf(Class<?> recordType) {
    return NAMES.get(recordType);
  }

  static boolean isStruct(Object value) {
    return value instanceof CudaStruct || isRecord(value.getClass());
  }

  /** Takes a record or a {@link CudaStruct}. */
  static CudaStruct of(Object value) {
    if (!isStruct(value)) {
      throw new IllegalArgumentException(
          "a struct must be a record or a CudaStruct, not a " + value.getClass().getTypeName());
    }
    return (CudaStruct) field(value, 0);
  }

  /** Gives null, a boxed primitive, a buffer, a {@link CudaArray} or a {@link CudaStruct}. */
  static Object field(Object value, int depth) {
    if (value == null || value instanceof CudaStruct || SAMPLES.containsKey(value.getClass())) {
      return value;
    }
    Class<?> type = value.getClass();
    CudaStruct.checkDepth(depth);
    if (type.isArray()) {
      Object[] elements = new Object[CudaStruct.checkSize(Array.getLength(value))];
      for (int index = 0; index < elements.length; index++) {
        elements[index] =
            member(Array.get(value, index), type.getComponentType(), "an element", type, depth);
      }
      return new CudaStruct(elements, 1, null);
    }
    if (!isRecord(type)) {
      throw unusable(type);
    }
    Method[] accessors = ACCESSORS.get(type);
    Object[] fields = new Object[accessors.length];
    for (int index = 0; index < fields.length; index++) {
      Method accessor = accessors[index];
      fields[index] =
          member(read(accessor, value), accessor.getReturnType(), accessor.getName(), type, depth);
    }
    return new CudaStruct(fields, 1, type);
  }

  /** Only a pointer may be null: anything else would change size. */
  private static Object member(
      Object value, Class<?> declared, String name, Class<?> owner, int depth) {
    if (value == null && declared != CudaBuffer.class && declared != CudaArray.class) {
      throw new IllegalArgumentException(
          name
              + " of "
              + owner.getTypeName()
              + " is null, which only a CudaBuffer or CudaArray may be");
    }
    return field(value, depth + 1);
  }

  /** Gives a value that a kernel accepts exactly where it could accept one of this type. */
  static Object sample(Class<?> type, int depth) {
    Object scalar = SAMPLES.get(MethodType.methodType(type).wrap().returnType());
    if (scalar != null) {
      return scalar;
    } else if (type == CudaStruct.class || (type.isArray() && depth > 0)) {
      return Arguments.Placeholder.SOME_STRUCT;
    } else if (!isRecord(type)) {
      throw unusable(type);
    }
    CudaStruct.checkDepth(depth);
    Object[] fields =
        Arrays.stream(ACCESSORS.get(type))
            .map(accessor -> sample(accessor.getReturnType(), depth + 1))
            .toArray();
    boolean sized = !Arrays.asList(fields).contains(Arguments.Placeholder.SOME_STRUCT);
    return sized ? new CudaStruct(fields, 1, type) : Arguments.Placeholder.SOME_STRUCT;
  }

  private static IllegalArgumentException unusable(Class<?> type) {
    return new IllegalArgumentException(
        "a kernel cannot take a "
            + type.getTypeName()
            + "; use a primitive, a CudaBuffer, a CudaArray, a record, a CudaStruct or, within a"
            + " struct, an array");
  }

  private static Object read(Method accessor, Object record) {
    try {
      return accessor.invoke(record);
    } catch (InvocationTargetException e) {
      throw new IllegalArgumentException(accessor + " threw " + e.getCause(), e.getCause());
    } catch (IllegalAccessException e) {
      throw new IllegalArgumentException(
          "cannot read "
              + record.getClass().getName()
              + "; make it public in an exported package, or open its package to openj9.cuda",
          e);
    }
  }

  private static Method[] findAccessors(Class<?> type) {
    try {
      Object[] components = (Object[]) Class.class.getMethod("getRecordComponents").invoke(type);
      Method getAccessor = components.getClass().getComponentType().getMethod("getAccessor");
      Method[] accessors = new Method[components.length];
      for (int index = 0; index < accessors.length; index++) {
        accessors[index] = (Method) getAccessor.invoke(components[index]);
        accessors[index].trySetAccessible();
      }
      return accessors;
    } catch (ReflectiveOperationException e) {
      throw new LinkageError("this Java has records but does not reflect them", e);
    }
  }
}
