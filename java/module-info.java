/** Runs CUDA kernels from Java. */
@SuppressWarnings("module") // The name is OpenJ9's, final digit included.
module openj9.cuda {
  exports com.ibm.cuda;
}
