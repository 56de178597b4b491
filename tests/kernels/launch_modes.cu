// Kernels for large shared memory, cooperative launches and gridFor.
#include <cooperative_groups.h>

// Writes 0, 1, 2... into every 64th word of the memory, and adds them up from the other end.
__device__ unsigned sumThrough(volatile unsigned *memory, int words) {
  int count = words / 64;
#pragma unroll 1
  for (int i = 0; i < count; i++) memory[words - 1 - 64 * i] = i;
  unsigned sum = 0;
#pragma unroll 1
  for (int i = count - 1; i >= 0; i--) sum += memory[words - 1 - 64 * i];
  return sum;
}

extern __shared__ unsigned dynamicWords[];

extern "C" __global__ void dynamicOnly(unsigned *sum, int words) {
  *sum = sumThrough(dynamicWords, words);
}

// Has 32 KiB of static shared memory as well.
extern "C" __global__ void staticAndDynamic(unsigned *sum, int words) {
  __shared__ unsigned staticWords[8192];
  *sum = sumThrough(staticWords, 8192) + sumThrough(dynamicWords, words);
}

// Each block reads what the next one wrote, which takes a barrier across the whole grid.
extern "C" __global__ void rotate(unsigned *result, unsigned *scratch, unsigned salt) {
  if (threadIdx.x == 0) scratch[blockIdx.x] = blockIdx.x + salt;
  cooperative_groups::this_grid().sync();
  if (threadIdx.x == 0) result[blockIdx.x] = scratch[(blockIdx.x + 1) % gridDim.x];
}

extern "C" __global__ void visit(unsigned *visits, long long n) {
  long long i = (long long) blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) visits[i] += 1;
}

extern "C" __global__ void __launch_bounds__(96) visitInSmallBlocks(unsigned *visits, long long n) {
  long long i = (long long) blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) visits[i] += 1;
}
