// Kernels whose results show the order in which they ran. Sequence.java holds their Java twins.
// The loops stride over the grid, so a launch of any shape covers all n words.

#define EACH(i, n) \
  _Pragma("unroll 1") for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; \
                           i += gridDim.x * blockDim.x)

extern "C" __global__ void fold(unsigned *word, unsigned value) { *word = *word * 31 + value; }

extern "C" __global__ void mix(unsigned *target, const unsigned *source, unsigned salt, int n) {
  EACH(i, n) target[i] = target[i] * 31 + source[i] + salt;
}

// The result depends on the launch's shape, and on parameters of three other sizes.
extern "C" __global__ void stamp(short small, unsigned *target, int n, unsigned long long large) {
  unsigned shape = gridDim.x * 1000 + blockDim.x;
  EACH(i, n) target[i] = target[i] * 33 + small + (unsigned) (large >> 20) + shape;
}

// Passes the salt through the last word of `bytes` of dynamic shared memory, if it has as many.
extern "C" __global__ void relay(unsigned *target, unsigned salt, int n, unsigned bytes) {
  extern __shared__ volatile unsigned words[];
  unsigned granted;
  asm("mov.u32 %0, %%dynamic_smem_size;" : "=r"(granted));
  if (granted < bytes) return;
  if (threadIdx.x == 0) words[bytes / 4 - 1] = salt;
  __syncthreads();
  EACH(i, n) target[i] = target[i] * 37 + words[bytes / 4 - 1];
}

// Gives the same result however often, and from however many streams, it runs.
extern "C" __global__ void paint(unsigned *target, unsigned value, int n) {
  EACH(i, n) target[i] = value;
}
