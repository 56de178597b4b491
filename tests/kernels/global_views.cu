// Variables that the host reaches through CudaGlobal.asBuffer().

__device__ int counter = 7;
__device__ int history[4];
__constant__ int weights[4] = {1, 2, 3, 4};

extern "C" __global__ void weigh(int factor) {
  history[threadIdx.x] = weights[threadIdx.x] * factor;
  atomicAdd(&counter, 1);
}
