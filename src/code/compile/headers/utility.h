// <utility>, from libcu++. NVRTC itself declares move and forward.
#ifndef __FERROCUDA_UTILITY
#define __FERROCUDA_UTILITY
#include <cuda/std/utility>
#include <type_traits>
namespace std {
using cuda::std::pair; using cuda::std::make_pair; using cuda::std::swap; using cuda::std::declval;
using cuda::std::get;
}
#if __cplusplus >= 201402L
namespace std {
using cuda::std::exchange; using cuda::std::integer_sequence; using cuda::std::index_sequence;
using cuda::std::make_integer_sequence; using cuda::std::make_index_sequence;
using cuda::std::index_sequence_for;
}
#endif
#if __cplusplus >= 201703L
namespace std {
using cuda::std::as_const;
}
#endif
#endif
