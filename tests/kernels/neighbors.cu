__constant__ int addend[4];

// Adds the constants to a sum.
extern "C" __global__ void addConstants(int *sum) {
    *sum = *sum * 31 + addend[0] + addend[3];
}

// Runs until the flag is set. After five seconds it gives up, and says so in the next word.
extern "C" __global__ void awaitFlag(volatile int *flag) {
    unsigned long long start, now;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(start));
    while (flag[0] == 0) {
        asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
        if (now - start > 5000000000ull) {
            flag[1] = 1;
            return;
        }
    }
}
