// Takes a block from the device's heap, which fixes the size of that heap.
extern "C" __global__ void useHeap(void **out) { *out = malloc(16); }
