// What Thrust needs of <memory>.
#ifndef __FERROCUDA_MEMORY
#define __FERROCUDA_MEMORY
#include <new>
#include <iterator>
namespace std {
template <class T> struct allocator;
template <class T> struct default_delete;
template <class T, class Deleter = default_delete<T>> class unique_ptr;
template <class Allocator> struct allocator_traits;
using cuda::std::addressof;
}
#endif
