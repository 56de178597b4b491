__device__ int counter;
__constant__ int table[4] = {1, 2, 3, 4};

extern "C" __global__ void nothing() {}

extern "C" __global__ void store(int *out, int value) { *out = value; }

extern "C" __global__ void copyInt(int *out, const int *in) { *out = *in; }

extern "C" __global__ void increment(int *total) { atomicAdd(total, 1); }

extern "C" __global__ void lookUp(int *out, int index) { *out = table[index] + counter; }

extern "C" __global__ void saxpy(float *y, const float *x, float a, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) y[i] += a * x[i];
}

// Writes the size of the grid and of the block.
extern "C" __global__ void geometry(int *out) {
    out[0] = gridDim.x;
    out[1] = gridDim.y;
    out[2] = gridDim.z;
    out[3] = blockDim.x;
    out[4] = blockDim.y;
    out[5] = blockDim.z;
}

__device__ __forceinline__ void reverse(int *data, int *scratch) {
    scratch[threadIdx.x] = data[threadIdx.x];
    __syncthreads();
    data[threadIdx.x] = scratch[blockDim.x - 1 - threadIdx.x];
}

extern "C" __global__ void reverseDynamic(int *data) {
    extern __shared__ int dynamicScratch[];
    reverse(data, dynamicScratch);
}

extern "C" __global__ void __launch_bounds__(96) reverseStatic(int *data) {
    __shared__ int scratch[96];
    reverse(data, scratch);
}
