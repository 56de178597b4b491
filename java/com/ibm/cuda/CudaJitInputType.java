package com.ibm.cuda;

/** The kinds of input that a {@link CudaLinker} takes. */
public enum CudaJitInputType {
  /** Relocatable machine code. */
  CUBIN(0),
  /** A bundle of cubins and PTX. */
  FATBINARY(2),
  /** An archive of host objects that hold device code. */
  LIBRARY(4),
  /** A host object that holds device code. */
  OBJECT(3),
  /** PTX text. */
  PTX(1);

  /** The driver's number. */
  final int value;

  CudaJitInputType(int value) {
    this.value = value;
  }
}
