// <iterator>, from libcu++.
#ifndef __FERROCUDA_ITERATOR
#define __FERROCUDA_ITERATOR
#include <cuda/std/iterator>
#include <utility>
// A template of its own, so that a program can specialize it.
namespace std {
template <class T> struct iterator_traits : cuda::std::iterator_traits<T> {};
}
namespace std {
using cuda::std::input_iterator_tag; using cuda::std::output_iterator_tag;
using cuda::std::forward_iterator_tag; using cuda::std::bidirectional_iterator_tag;
using cuda::std::random_access_iterator_tag; using cuda::std::reverse_iterator;
using cuda::std::advance; using cuda::std::distance; using cuda::std::next; using cuda::std::prev;
using cuda::std::begin; using cuda::std::end;
}
#endif
