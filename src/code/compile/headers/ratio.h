// <ratio>, from libcu++.
#ifndef __FERROCUDA_RATIO
#define __FERROCUDA_RATIO
#include <cuda/std/ratio>
namespace std {
using cuda::std::ratio; using cuda::std::ratio_add; using cuda::std::ratio_subtract;
using cuda::std::ratio_multiply; using cuda::std::ratio_divide;
}
#endif
