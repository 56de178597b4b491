// Counts, for each pixel, the steps that its point takes to leave the circle of radius 2.
// The _rn functions keep the compiler from fusing a multiplication with an addition, so every
// step rounds as Java's does and the CPU can check each pixel exactly.
extern "C" __global__ void mandelbrot(
    int *steps, int width, int height, float left, float top, float pixel, int limit) {
  int column = blockIdx.x * blockDim.x + threadIdx.x;
  int row = blockIdx.y * blockDim.y + threadIdx.y;
  if (column >= width || row >= height) return;

  float cx = __fadd_rn(left, __fmul_rn(column, pixel));
  float cy = __fsub_rn(top, __fmul_rn(row, pixel));
  float x = 0, y = 0;
  int step = 0;
  for (; step < limit; step++) {
    float xx = __fmul_rn(x, x), yy = __fmul_rn(y, y);
    if (__fadd_rn(xx, yy) > 4) break;
    y = __fadd_rn(__fmul_rn(__fadd_rn(x, x), y), cy);
    x = __fadd_rn(__fsub_rn(xx, yy), cx);
  }
  steps[row * width + column] = step;
}
