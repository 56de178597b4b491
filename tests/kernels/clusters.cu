// nvcc: -ptx -arch=compute_90
// Each block appends its cluster's size and its own rank in it to the digits of its word.

__device__ void appendPlace(unsigned *words) {
  unsigned size, rank;
  asm("mov.u32 %0, %%cluster_nctarank;" : "=r"(size));
  asm("mov.u32 %0, %%cluster_ctarank;" : "=r"(rank));
  unsigned *word = words + blockIdx.y * gridDim.x + blockIdx.x;
  if (threadIdx.x == 0) *word = *word * 100 + size * 10 + rank;
}

extern "C" __global__ void place(unsigned *words) { appendPlace(words); }

extern "C" __global__ void __cluster_dims__(2, 1, 1) placeInPairs(unsigned *words) {
  appendPlace(words);
}
