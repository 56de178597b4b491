// One time step on a square plate: each inner cell becomes the mean of its four neighbours, and
// the edges keep their temperature.
extern "C" __global__ void diffuse(float *next, const float *now, int side) {
  int x = blockIdx.x * blockDim.x + threadIdx.x;
  int y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x >= side || y >= side) return;

  int i = y * side + x;
  bool edge = x == 0 || y == 0 || x == side - 1 || y == side - 1;
  next[i] = edge ? now[i] : (now[i - 1] + now[i + 1] + now[i - side] + now[i + side]) * 0.25f;
}
