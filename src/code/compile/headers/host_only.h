// Headers for the host alone. Files include them out of habit, and Thrust names these types in
// code that a device never runs.
#ifndef __FERROCUDA_HOST_ONLY
#define __FERROCUDA_HOST_ONLY
#include <stddef.h>
namespace std {
template <class Char> struct char_traits;
template <class Char, class Traits = char_traits<Char>> class basic_ostream;
template <class Char, class Traits = char_traits<Char>> class basic_istream;
typedef basic_ostream<char> ostream;
typedef basic_istream<char> istream;
struct string {
  __device__ string();
  __device__ string(const char *);
  __device__ string &operator+=(const string &);
  __device__ const char *c_str() const;
};
struct exception {
  __device__ const char *what() const { return "exception"; }
};
struct bad_alloc : exception {};
struct runtime_error : exception {
  __device__ explicit runtime_error(const char *) {}
};
}
#endif
