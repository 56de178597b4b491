__device__ __forceinline__ unsigned long long now() {
    unsigned long long nanoseconds;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(nanoseconds));
    return nanoseconds;
}

// Runs until words[0] is set. If that takes longer than the limit, it gives up and sets words[1].
extern "C" __global__ void until_stopped(volatile int *words, unsigned long long limit) {
    unsigned long long start = now();
    while (words[0] == 0) {
        if (now() - start > limit) {
            words[1] = 1;
            return;
        }
    }
}
