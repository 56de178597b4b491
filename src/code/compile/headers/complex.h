// <complex>, from libcu++.
#ifndef __FERROCUDA_COMPLEX
#define __FERROCUDA_COMPLEX
#include <cuda/std/complex>
#include <math.h>
namespace std {
using cuda::std::complex; using cuda::std::real; using cuda::std::imag; using cuda::std::arg;
using cuda::std::norm; using cuda::std::conj; using cuda::std::proj; using cuda::std::polar;
}
// Only the overloads for complex numbers, since those of libcu++ for real ones clash with NVRTC's.
namespace std {
#define __FERROCUDA_FORWARD(name) \
  template <class T> __device__ auto name(const complex<T> &z) -> decltype(cuda::std::name(z)) { \
    return cuda::std::name(z); \
  }
__FERROCUDA_FORWARD(abs)
__FERROCUDA_FORWARD(exp)
__FERROCUDA_FORWARD(log)
__FERROCUDA_FORWARD(log10)
__FERROCUDA_FORWARD(sqrt)
__FERROCUDA_FORWARD(sin)
__FERROCUDA_FORWARD(cos)
__FERROCUDA_FORWARD(tan)
__FERROCUDA_FORWARD(sinh)
__FERROCUDA_FORWARD(cosh)
__FERROCUDA_FORWARD(tanh)
#undef __FERROCUDA_FORWARD
template <class T, class Power> __device__ complex<T> pow(const complex<T> &z, const Power &power) {
  return cuda::std::pow(z, power);
}
}
#endif
