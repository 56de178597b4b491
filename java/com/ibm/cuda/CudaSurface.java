package com.ibm.cuda;

/** Proof that a module has a surface reference of some name. Nothing can be done with it. */
public final class CudaSurface {
  CudaSurface() {}
}
