__device__ __forceinline__ unsigned long long now() {
    unsigned long long nanoseconds;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(nanoseconds));
    return nanoseconds;
}

// Keeps its stream busy for the given time.
extern "C" __global__ void spin(unsigned long long nanoseconds) {
    unsigned long long start = now();
    while (now() - start < nanoseconds) {
    }
}
