package com.ibm.cuda.contract;

import com.ibm.cuda.CudaBuffer;
import com.ibm.cuda.CudaException;
import java.lang.reflect.Array;
import java.nio.Buffer;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.CharBuffer;
import java.nio.DoubleBuffer;
import java.nio.FloatBuffer;
import java.nio.IntBuffer;
import java.nio.LongBuffer;
import java.nio.ShortBuffer;
import java.util.List;

/** The seven element types, each of which selects its own overloads of the copy methods. */
enum Element {
  BYTE(1, byte[].class, ByteBuffer.class),
  CHAR(2, char[].class, CharBuffer.class),
  SHORT(2, short[].class, ShortBuffer.class),
  INT(4, int[].class, IntBuffer.class),
  FLOAT(4, float[].class, FloatBuffer.class),
  LONG(8, long[].class, LongBuffer.class),
  DOUBLE(8, double[].class, DoubleBuffer.class);

  final int size;
  private final Class<?> arrayType;
  private final Class<?> bufferType;

  Element(int size, Class<?> arrayType, Class<?> bufferType) {
    this.size = size;
    this.arrayType = arrayType;
    this.bufferType = bufferType;
  }

  Object newArray(int count) {
    return Array.newInstance(arrayType.getComponentType(), count);
  }

  Buffer wrap(Object array) throws CudaException {
    return (Buffer) Reflect.call(bufferType, "wrap", List.of(arrayType), null, array);
  }

  Buffer view(ByteBuffer bytes) throws CudaException {
    return this == BYTE
        ? bytes
        : (Buffer)
            Reflect.call(ByteBuffer.class, "as" + bufferType.getSimpleName(), List.of(), bytes);
  }

  Buffer readOnly(Buffer buffer) throws CudaException {
    return (Buffer) Reflect.call(bufferType, "asReadOnlyBuffer", List.of(), buffer);
  }

  ByteOrder order(Buffer buffer) throws CudaException {
    return (ByteOrder) Reflect.call(bufferType, "order", List.of(), buffer);
  }

  /** Sets a buffer's first elements to the values that little-endian bytes stand for. */
  void store(Buffer target, byte[] bytes) throws CudaException {
    put(target.duplicate().clear(), littleEndian(bytes));
  }

  /** Returns a buffer's first elements as little-endian bytes. */
  byte[] load(Buffer source, int count) throws CudaException {
    byte[] bytes = new byte[count * size];
    put(littleEndian(bytes), source.duplicate().clear().limit(count));
    return bytes;
  }

  /** Calls the overload of copyFrom or copyTo that takes a whole array. */
  void copyArray(String method, CudaBuffer device, Object array) throws CudaException {
    Reflect.call(CudaBuffer.class, method, List.of(arrayType), device, array);
  }

  /** Calls the overload of copyFrom or copyTo that takes a range of an array. */
  void copyRange(String method, CudaBuffer device, Object array, int from, int to)
      throws CudaException {
    Reflect.call(
        CudaBuffer.class,
        method,
        List.of(arrayType, int.class, int.class),
        device,
        array,
        from,
        to);
  }

  /** Calls the overload of copyFrom or copyTo that takes a NIO buffer. */
  void copyBuffer(String method, CudaBuffer device, Buffer host) throws CudaException {
    Reflect.call(CudaBuffer.class, method, List.of(bufferType), device, host);
  }

  private Buffer littleEndian(byte[] bytes) throws CudaException {
    return view(ByteBuffer.wrap(bytes).order(ByteOrder.LITTLE_ENDIAN));
  }

  private void put(Buffer target, Buffer source) throws CudaException {
    Reflect.call(bufferType, "put", List.of(bufferType), target, source);
  }
}
