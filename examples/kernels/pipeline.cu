// Advances a linear congruential generator, seeded with each element, by `rounds` steps.
extern "C" __global__ void advance(
    unsigned *data, int n, unsigned multiplier, unsigned increment, int rounds) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;

  unsigned state = data[i];
  for (int round = 0; round < rounds; round++) state = state * multiplier + increment;
  data[i] = state;
}
