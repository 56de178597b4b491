static __device__ unsigned long long now() {
  unsigned long long nanos;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(nanos));
  return nanos;
}

// Keeps the device busy for the given time, then counts as add4 does.
extern "C" __global__ void spin(unsigned *a, unsigned *b, unsigned step, unsigned nanos) {
  unsigned long long end = now() + nanos;
  while (now() < end) {
  }
  atomicAdd(a, step);
  atomicAdd(b, nanos);
}
