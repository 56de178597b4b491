/** Runs CUDA kernels from Java. */
@SuppressWarnings("module") // The name is OpenJ9's, and the module that it opens to is optional.
module openj9.cuda {
  exports com.ibm.cuda;

  opens com.ibm.cuda to
      dev.ferrocuda.foreign;
}
