package com.ibm.cuda.extensions;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;

import com.ibm.cuda.CudaBuffer;
import com.ibm.cuda.CudaException;
import com.ibm.cuda.CudaKernel;
import com.ibm.cuda.CudaStruct;
import com.ibm.cuda.support.Kernels;
import java.util.Arrays;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;

/** A base for tests that use the kernels of struct_echo.cu. */
abstract class EchoTest extends ExtensionTest {
  private static final int SLOTS = 20;

  /** Where a kernel writes the fields that it received. */
  CudaBuffer out;

  /** Points to the int 77. */
  CudaBuffer pointer;

  @BeforeEach
  final void allocate() throws CudaException {
    out = buffer((long) SLOTS * Long.BYTES);
    out.fillByte((byte) 0, out.getLength());
    CudaBuffer ints = buffer(8);
    ints.copyFrom(new int[] {66, 77});
    pointer = ints.atOffset(4);
  }

  static CudaKernel kernel(String name) throws CudaException {
    return Kernels.shared("struct_echo", name);
  }

  /** Launches a kernel with {@link #out} and then the given arguments. */
  final void echo(String name, Object... arguments) throws CudaException {
    kernel(name).launch(ONE_THREAD, Stream.concat(Stream.of(out), Stream.of(arguments)).toArray());
  }

  /** Asserts that the last kernel received exactly these values. */
  final void assertEchoed(Object... fields) throws CudaException {
    long[] slots = new long[SLOTS];
    out.copyTo(slots);
    out.fillByte((byte) 0, out.getLength());
    long[] expected = Stream.of(fields).mapToLong(EchoTest::slot).toArray();
    assertArrayEquals(Arrays.copyOf(expected, SLOTS), slots);
  }

  static CudaStruct struct(Object... fields) {
    var builder = CudaStruct.builder();
    for (Object field : fields) {
      builder = builder.add(field);
    }
    return builder.build();
  }

  static CudaStruct float4(float x, float y, float z, float w) {
    return CudaStruct.builder().add(new float[] {x, y, z, w}).align(16).build();
  }

  private static long slot(Object field) {
    if (field instanceof Float) {
      return Float.floatToRawIntBits((Float) field);
    } else if (field instanceof Double) {
      return Double.doubleToRawLongBits((Double) field);
    } else if (field instanceof Character) {
      return (Character) field;
    } else if (field instanceof Boolean) {
      return (Boolean) field ? 1 : 0;
    }
    return ((Number) field).longValue();
  }
}
