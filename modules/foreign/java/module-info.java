/** Copies between memory segments and CUDA devices. */
@SuppressWarnings("module") // The name of the required module is OpenJ9's, final digit included.
module dev.ferrocuda.foreign {
  requires transitive openj9.cuda;

  exports dev.ferrocuda.foreign;
}
