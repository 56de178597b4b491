// nvcc: -arch=compute_75 -rdc=true
// A kernel that launches a kernel. It needs linking with the device runtime.
extern "C" __global__ void fold(int *word, int value) { *word = *word * 31 + value; }

extern "C" __global__ void foldInChild(int *word, int value) { fold<<<1, 1>>>(word, value); }
