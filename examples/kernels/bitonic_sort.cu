// One pass of a bitonic sort. Each thread orders one pair of values that are `distance` apart:
// upwards or downwards, according to the run of `size` values that the pair lies in.
extern "C" __global__ void order_pairs(int *values, int count, int size, int distance) {
  int pair = blockIdx.x * blockDim.x + threadIdx.x;
  if (pair >= count / 2) return;

  int low = 2 * pair - (pair & (distance - 1));
  int a = values[low];
  int b = values[low + distance];
  bool upwards = (low & size) == 0;
  if ((a > b) == upwards) {
    values[low] = b;
    values[low + distance] = a;
  }
}
