// Kernels with C++ linkage. Each stores a number of its own, which tells the test which one ran.

__global__ void plain(int *out) { *out = 1; }

namespace sim {
__global__ void advance(int *out) { *out = 2; }
namespace detail {
__global__ void advance(int *out) { *out = 3; }
}
template <typename T, int N> __global__ void tile(int *out) { *out = 100 * sizeof(T) + N; }
template __global__ void tile<float, 4>(int *);
template __global__ void tile<double, 8>(int *);
template __global__ void tile<unsigned char, 2>(int *);
}

template <typename T> __global__ void width(int *out) { *out = 10 + sizeof(T); }
template __global__ void width<float>(int *);
template __global__ void width<double>(int *);

__global__ void overloaded(int *out) { *out = 4; }
__global__ void overloaded(int *out, float) { *out = 5; }

// "twin" is the link name of the first and the C++ name of the second.
extern "C" __global__ void twin(int *out) { *out = 6; }
__global__ void twin(int *out, int) { *out = 7; }
