package com.ibm.cuda;

/** The kinds of input that a {@link CudaLinker} takes. */
public enum CudaJitInputType {
  /** Relocatable machine code. */
  CUBIN,
  /** A bundle of cubins and PTX. */
  FATBINARY,
  /** An archive of host objects that hold device code. */
  LIBRARY,
  /** A host object that holds device code. */
  OBJECT,
  /** PTX text. */
  PTX
}
