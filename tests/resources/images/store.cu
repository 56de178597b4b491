// The source of the binary images in this folder:
//   nvcc -cubin -arch=sm_90 -o store.cubin store.cu
//   nvcc -cubin -arch=sm_90 -rdc=true -o store-relocatable.cubin store.cu
//   nvcc -fatbin -gencode arch=compute_75,code=compute_75 -gencode arch=compute_90,code=sm_90 -o store.fatbin store.cu
//   nvcc -fatbin --no-compress -gencode arch=compute_75,code=[sm_75,compute_75] -gencode arch=compute_90a,code=sm_90a
//     -gencode arch=compute_100f,code=sm_100f -gencode arch=compute_120,code=sm_120 -o store-several.fatbin store.cu
//   nvcc -fatbin -arch=sm_90 -rdc=true -o store-relocatable.fatbin store.cu
//   nvcc -dc -arch=sm_90 -o store.o store.cu && ar rcsD store.a store.o
extern "C" __global__ void store(int *out, int value) { *out = value; }
