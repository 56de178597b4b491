// <limits>, from libcu++.
#ifndef __FERROCUDA_NUMERIC_LIMITS
#define __FERROCUDA_NUMERIC_LIMITS
#include <cuda/std/limits>
#include <stddef.h>
// A template of its own, so that a program can specialize it.
namespace std {
template <class T> class numeric_limits : public cuda::std::numeric_limits<T> {};
}
namespace std {
using cuda::std::float_round_style;
}
#endif
