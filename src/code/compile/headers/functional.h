// <functional>, from libcu++.
#ifndef __FERROCUDA_FUNCTIONAL
#define __FERROCUDA_FUNCTIONAL
#include <cuda/std/functional>
#include <utility>
namespace std {
using cuda::std::plus; using cuda::std::minus; using cuda::std::multiplies;
using cuda::std::divides; using cuda::std::modulus; using cuda::std::negate;
using cuda::std::equal_to; using cuda::std::not_equal_to; using cuda::std::greater;
using cuda::std::less; using cuda::std::greater_equal; using cuda::std::less_equal;
using cuda::std::logical_and; using cuda::std::logical_or; using cuda::std::logical_not;
using cuda::std::bit_and; using cuda::std::bit_or; using cuda::std::bit_xor;
using cuda::std::reference_wrapper; using cuda::std::ref; using cuda::std::cref;
}
#if __cplusplus >= 201703L
namespace std {
using cuda::std::invoke;
}
#endif
#endif
