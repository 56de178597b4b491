/**
 * Runs CUDA kernels from Java, with the API of OpenJ9's package of the same name.
 *
 * <p>Load a {@link com.ibm.cuda.CudaModule}, put data in {@link com.ibm.cuda.CudaBuffer}s, and
 * launch a {@link com.ibm.cuda.CudaKernel}. Members that OpenJ9 lacks are marked "Extension".
 *
 * <p>These rules hold throughout:
 *
 * <ul>
 *   <li>A null argument gives {@link NullPointerException}, unless null has a stated meaning.
 *   <li>Any thread may use any object, except that {@link com.ibm.cuda.CudaKernel.Parameters} and
 *       the builders are not for sharing.
 *   <li>Buffers, streams, events, modules, linkers and graphs are released only by closing them.
 *       Closing twice does nothing, and any other later use gives {@link IllegalStateException}.
 *   <li>Work is queued, so a kernel's fault is reported by some later call.
 * </ul>
 */
package com.ibm.cuda;
