// Replaces each number with the count of Collatz steps that take it to 1.
extern "C" __global__ void collatz(long long *numbers, int count) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= count) return;
  long long steps = 0;
  for (long long n = numbers[i]; n > 1; steps++) n = (n & 1) ? 3 * n + 1 : n >> 1;
  numbers[i] = steps;
}
