package com.ibm.cuda;

/** Proof that a module has a texture reference of some name. Nothing can be done with it. */
public final class CudaTexture {
  CudaTexture() {}
}
