// <optional>, from libcu++.
#ifndef __FERROCUDA_OPTIONAL
#define __FERROCUDA_OPTIONAL
#include <cuda/std/optional>
#include <utility>
namespace std {
using cuda::std::optional; using cuda::std::nullopt; using cuda::std::nullopt_t;
using cuda::std::make_optional;
}
#endif
