package dev.ferrocuda.foreign;

import static java.lang.invoke.MethodType.methodType;

import com.ibm.cuda.Cuda;
import com.ibm.cuda.CudaException;
import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;

/** The methods of ferrocuda that take or give a raw host address, which it does not make public. */
final class PinnedMemory {
  private static final MethodHandle ALLOCATE = find("allocate", methodType(long.class, long.class));
  private static final MethodHandle FREE = find("free", methodType(void.class, long.class));
  private static final MethodHandle PIN =
      find("pin", methodType(void.class, long.class, long.class));
  private static final MethodHandle UNPIN = find("unpin", methodType(void.class, long.class));

  private PinnedMemory() {}

  private static MethodHandle find(String name, MethodType type) {
    try {
      MethodHandles.Lookup lookup =
          MethodHandles.privateLookupIn(Cuda.class, MethodHandles.lookup());
      return lookup.findStatic(lookup.findClass("com.ibm.cuda.PinnedBuffers"), name, type);
    } catch (ReflectiveOperationException e) {
      throw new LinkageError(
          "ferrocuda-foreign needs the same version of ferrocuda, with both on the class path or"
              + " both on the module path",
          e);
    }
  }

  static long allocate(long length) throws CudaException {
    try {
      return (long) ALLOCATE.invokeExact(length);
    } catch (Throwable thrown) {
      throw Failures.rethrow(thrown);
    }
  }

  static void free(long address) {
    try {
      FREE.invokeExact(address);
    } catch (Throwable thrown) {
      throw new IllegalStateException(Failures.rethrow(thrown));
    }
  }

  static void pin(long address, long length) throws CudaException {
    try {
      PIN.invokeExact(address, length);
    } catch (Throwable thrown) {
      throw Failures.rethrow(thrown);
    }
  }

  static void unpin(long address) throws CudaException {
    try {
      UNPIN.invokeExact(address);
    } catch (Throwable thrown) {
      throw Failures.rethrow(thrown);
    }
  }
}
