// The comparisons of <algorithm>, which libcu++ has in no public header of CUDA 12.4 or 13.0.
#ifndef __FERROCUDA_ALGORITHM
#define __FERROCUDA_ALGORITHM
#include <stddef.h>
#if __has_include(<cuda/std/utility>)
#include <utility>
#endif
namespace std {
template <class T> __device__ constexpr const T &min(const T &a, const T &b) { return b < a ? b : a; }
template <class T> __device__ constexpr const T &max(const T &a, const T &b) { return a < b ? b : a; }
template <class T, class Less> __device__ constexpr const T &min(const T &a, const T &b, Less less) {
  return less(b, a) ? b : a;
}
template <class T, class Less> __device__ constexpr const T &max(const T &a, const T &b, Less less) {
  return less(a, b) ? b : a;
}
template <class T> __device__ T min(initializer_list<T> values) {
  T least = *values.begin();
  for (const T &value : values) least = std::min(least, value);
  return least;
}
template <class T> __device__ T max(initializer_list<T> values) {
  T most = *values.begin();
  for (const T &value : values) most = std::max(most, value);
  return most;
}
template <class T> __device__ constexpr const T &clamp(const T &value, const T &low, const T &high) {
  return value < low ? low : high < value ? high : value;
}
}
#endif
