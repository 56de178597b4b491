// NVRTC itself declares size_t, ptrdiff_t and NULL.
#ifndef __FERROCUDA_STDDEF
#define __FERROCUDA_STDDEF
#if __has_include(<cuda/std/cstddef>)
#include <cuda/std/cstddef>
#endif
typedef decltype(nullptr) nullptr_t;
// That of libcu++ is not a constant.
#undef offsetof
#define offsetof(type, member) ((size_t)__INTADDR__(&((type *)0)->member))
namespace std {
using ::size_t; using ::ptrdiff_t; using ::nullptr_t;
}
#endif
