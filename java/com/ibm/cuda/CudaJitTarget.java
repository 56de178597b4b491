package com.ibm.cuda;

/** Architectures to compile for. Every supported driver refuses them all as too old. */
public enum CudaJitTarget {
  /** Compute capability 1.0. */
  Compute10(10),
  /** Compute capability 1.1. */
  Compute11(11),
  /** Compute capability 1.2. */
  Compute12(12),
  /** Compute capability 1.3. */
  Compute13(13),
  /** Compute capability 2.0. */
  Compute20(20),
  /** Compute capability 2.1. */
  Compute21(21),
  /** Compute capability 3.0. */
  Compute30(30),
  /** Compute capability 3.5. */
  Compute35(35);

  /** The driver's number. */
  final int value;

  CudaJitTarget(int value) {
    this.value = value;
  }
}
