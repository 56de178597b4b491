// format-1.fatbin is this source from new CudaCompiler("compute_75", "sm_90"). Programs store such
// images, so the file is never made again.
struct Step { int base; float2 by; };
extern "C" __global__ void add(int *out, Step step, float times) {
  *out = step.base + step.by.y * times;
}
