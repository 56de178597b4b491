// <array>, from libcu++.
#ifndef __FERROCUDA_ARRAY
#define __FERROCUDA_ARRAY
#include <cuda/std/array>
#include <utility>
namespace std {
using cuda::std::array; using cuda::std::get;
}
#endif
