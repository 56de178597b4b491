// nvcc: -ptx -arch=compute_90
// Each thread adds one to a counter. The binary images of this file are made in resources/images:
//   nvcc -cubin -arch=sm_90 -o block_size.cubin ../../kernels/block_size.cu
//   nvcc -fatbin -arch=sm_90 -Xfatbin -compress-all -o block_size-zstd.fatbin ../../kernels/block_size.cu
//   The same with --compress-mode=speed gives block_size-lz4.fatbin.

extern "C" __global__ void count(unsigned *threads) { atomicAdd(threads, 1); }

extern "C" __global__ void __block_size__((32, 1, 1), (2, 1, 1)) countInPairs(unsigned *threads) {
  atomicAdd(threads, 1);
}
