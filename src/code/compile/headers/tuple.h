// <tuple>, from libcu++.
#ifndef __FERROCUDA_TUPLE
#define __FERROCUDA_TUPLE
#include <cuda/std/tuple>
#include <utility>
namespace std {
using cuda::std::tuple; using cuda::std::make_tuple; using cuda::std::tie;
using cuda::std::forward_as_tuple; using cuda::std::tuple_cat; using cuda::std::ignore;
using cuda::std::get;
}
#if __cplusplus >= 201402L
namespace std {
using cuda::std::tuple_element_t;
}
#endif
#if __cplusplus >= 201703L
namespace std {
using cuda::std::apply; using cuda::std::tuple_size_v;
}
#endif
#endif
