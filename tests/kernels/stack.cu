// Kernels that need more stack than the default limit of 1 KiB.

// Gives 1 + 2 + ... + depth, in as many frames of about 50 bytes.
__device__ __noinline__ unsigned sumDown(unsigned depth) {
  volatile unsigned frame[8];
  frame[depth % 8] = depth;
  unsigned below = depth > 1 ? sumDown(depth - 1) : 0;
  return below + frame[depth % 8];
}

// The depth is in memory, so that one recorded launch can go to any depth.
extern "C" __global__ void descend(unsigned *total, const unsigned *depth) {
  *total += sumDown(*depth);
}

// Adds `value` by way of 12 KiB of local memory.
extern "C" __global__ void hoard(unsigned *total, unsigned value) {
  volatile unsigned room[3072];
  room[value % 3072] = value;
  *total += room[value % 3072];
}
