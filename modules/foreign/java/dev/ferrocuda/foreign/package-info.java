/**
 * Host memory of any size for {@code com.ibm.cuda}, as {@link java.lang.foreign.MemorySegment}s.
 * Start at {@link dev.ferrocuda.foreign.CudaSegments}.
 *
 * <p>It needs JDK 22 or later, the same version of ferrocuda, and native access: {@code
 * --enable-native-access=ALL-UNNAMED} on the class path, or {@code
 * --enable-native-access=openj9.cuda,dev.ferrocuda.foreign} on the module path.
 */
package dev.ferrocuda.foreign;
