// NVRTC itself declares the functions, but not the constants.
#ifndef __FERROCUDA_MATH
#define __FERROCUDA_MATH
#include <stdlib.h>
#ifndef INFINITY
#define INFINITY __builtin_bit_cast(float, 0x7f800000)
#endif
#ifndef NAN
#define NAN __builtin_bit_cast(float, 0x7fc00000)
#endif
#ifndef HUGE_VALF
#define HUGE_VALF __builtin_bit_cast(float, 0x7f800000)
#endif
#ifndef HUGE_VAL
#define HUGE_VAL ((double)HUGE_VALF)
#endif
#ifndef M_E
#define M_E 2.71828182845904523536
#endif
#ifndef M_LOG2E
#define M_LOG2E 1.44269504088896340736
#endif
#ifndef M_LOG10E
#define M_LOG10E 0.43429448190325182765
#endif
#ifndef M_LN2
#define M_LN2 0.69314718055994530942
#endif
#ifndef M_LN10
#define M_LN10 2.30258509299404568402
#endif
#ifndef M_PI
#define M_PI 3.14159265358979323846
#endif
#ifndef M_PI_2
#define M_PI_2 1.57079632679489661923
#endif
#ifndef M_PI_4
#define M_PI_4 0.78539816339744830962
#endif
#ifndef M_1_PI
#define M_1_PI 0.31830988618379067154
#endif
#ifndef M_2_PI
#define M_2_PI 0.63661977236758134308
#endif
#ifndef M_2_SQRTPI
#define M_2_SQRTPI 1.12837916709551257390
#endif
#ifndef M_SQRT2
#define M_SQRT2 1.41421356237309504880
#endif
#ifndef M_SQRT1_2
#define M_SQRT1_2 0.70710678118654752440
#endif
typedef float float_t;
typedef double double_t;
namespace std {
using ::acos; using ::acosf; using ::acosh; using ::acoshf; using ::asin; using ::asinf;
using ::asinh; using ::asinhf; using ::atan; using ::atanf; using ::atan2; using ::atan2f;
using ::atanh; using ::atanhf; using ::cbrt; using ::cbrtf; using ::ceil; using ::ceilf;
using ::copysign; using ::copysignf; using ::cos; using ::cosf; using ::cosh; using ::coshf;
using ::erf; using ::erff; using ::erfc; using ::erfcf; using ::exp; using ::expf; using ::exp2;
using ::exp2f; using ::expm1; using ::expm1f; using ::fabs; using ::fabsf; using ::fdim;
using ::fdimf; using ::floor; using ::floorf; using ::fma; using ::fmaf; using ::fmax;
using ::fmaxf; using ::fmin; using ::fminf; using ::fmod; using ::fmodf; using ::frexp;
using ::frexpf; using ::hypot; using ::hypotf; using ::ilogb; using ::ilogbf; using ::ldexp;
using ::ldexpf; using ::lgamma; using ::lgammaf; using ::llrint; using ::llrintf; using ::llround;
using ::llroundf; using ::log; using ::logf; using ::log10; using ::log10f; using ::log1p;
using ::log1pf; using ::log2; using ::log2f; using ::logb; using ::logbf; using ::lrint;
using ::lrintf; using ::lround; using ::lroundf; using ::modf; using ::modff; using ::nan;
using ::nanf; using ::nearbyint; using ::nearbyintf; using ::nextafter; using ::nextafterf;
using ::pow; using ::powf; using ::remainder; using ::remainderf; using ::remquo; using ::remquof;
using ::rint; using ::rintf; using ::round; using ::roundf; using ::scalbln; using ::scalblnf;
using ::scalbn; using ::scalbnf; using ::sin; using ::sinf; using ::sinh; using ::sinhf;
using ::sqrt; using ::sqrtf; using ::tan; using ::tanf; using ::tanh; using ::tanhf; using ::tgamma;
using ::tgammaf; using ::trunc; using ::truncf; using ::isfinite; using ::isinf; using ::isnan;
using ::signbit; using ::float_t; using ::double_t;
}
// Integers, and a float beside a double, are converted to double.
namespace std {
template <class T> struct __ferrocuda_integer {};
#define __FERROCUDA_INTEGER(T) template <> struct __ferrocuda_integer<T> { typedef double type; };
__FERROCUDA_INTEGER(short)
__FERROCUDA_INTEGER(unsigned short)
__FERROCUDA_INTEGER(int)
__FERROCUDA_INTEGER(unsigned int)
__FERROCUDA_INTEGER(long)
__FERROCUDA_INTEGER(unsigned long)
__FERROCUDA_INTEGER(long long)
__FERROCUDA_INTEGER(unsigned long long)
#define __FERROCUDA_UNARY(name) \
  template <class T> __device__ typename __ferrocuda_integer<T>::type name(T x) { return ::name((double)x); }
#define __FERROCUDA_BINARY(name) \
  template <class A, class B> __device__ auto name(A a, B b) -> decltype((double)a + (double)b) { \
    return ::name((double)a, (double)b); \
  }
__FERROCUDA_UNARY(acos)
__FERROCUDA_UNARY(asin)
__FERROCUDA_UNARY(atan)
__FERROCUDA_UNARY(cbrt)
__FERROCUDA_UNARY(ceil)
__FERROCUDA_UNARY(cos)
__FERROCUDA_UNARY(cosh)
__FERROCUDA_UNARY(erf)
__FERROCUDA_UNARY(exp)
__FERROCUDA_UNARY(exp2)
__FERROCUDA_UNARY(fabs)
__FERROCUDA_UNARY(floor)
__FERROCUDA_UNARY(log)
__FERROCUDA_UNARY(log10)
__FERROCUDA_UNARY(log2)
__FERROCUDA_UNARY(round)
__FERROCUDA_UNARY(sin)
__FERROCUDA_UNARY(sinh)
__FERROCUDA_UNARY(sqrt)
__FERROCUDA_UNARY(tan)
__FERROCUDA_UNARY(tanh)
__FERROCUDA_UNARY(trunc)
__FERROCUDA_BINARY(atan2)
__FERROCUDA_BINARY(copysign)
__FERROCUDA_BINARY(fmax)
__FERROCUDA_BINARY(fmin)
__FERROCUDA_BINARY(fmod)
__FERROCUDA_BINARY(hypot)
__FERROCUDA_BINARY(pow)
#undef __FERROCUDA_INTEGER
#undef __FERROCUDA_UNARY
#undef __FERROCUDA_BINARY
}
#endif
