// Integers of fixed width. As in libcu++, the 64-bit ones are long long.
#ifndef __FERROCUDA_STDINT
#define __FERROCUDA_STDINT
#include <limits.h>
#if __has_include(<cuda/std/cstdint>)
#include <cuda/std/cstdint>
#else
typedef signed char int8_t, int_least8_t, int_fast8_t;
typedef unsigned char uint8_t, uint_least8_t, uint_fast8_t;
#define INT8_MIN SCHAR_MIN
#define INT8_MAX SCHAR_MAX
#define UINT8_MAX UCHAR_MAX
typedef signed short int16_t, int_least16_t, int_fast16_t;
typedef unsigned short uint16_t, uint_least16_t, uint_fast16_t;
#define INT16_MIN SHRT_MIN
#define INT16_MAX SHRT_MAX
#define UINT16_MAX USHRT_MAX
typedef signed int int32_t, int_least32_t, int_fast32_t;
typedef unsigned int uint32_t, uint_least32_t, uint_fast32_t;
#define INT32_MIN INT_MIN
#define INT32_MAX INT_MAX
#define UINT32_MAX UINT_MAX
typedef signed long long int64_t, int_least64_t, int_fast64_t, intptr_t, intmax_t;
typedef unsigned long long uint64_t, uint_least64_t, uint_fast64_t, uintptr_t, uintmax_t;
#define INT64_MIN LLONG_MIN
#define INT64_MAX LLONG_MAX
#define UINT64_MAX ULLONG_MAX
#endif
#ifndef INT8_C
#define INT8_C(x) x
#endif
#ifndef INT16_C
#define INT16_C(x) x
#endif
#ifndef INT32_C
#define INT32_C(x) x
#endif
#ifndef INT64_C
#define INT64_C(x) x##LL
#endif
#ifndef UINT8_C
#define UINT8_C(x) x
#endif
#ifndef UINT16_C
#define UINT16_C(x) x
#endif
#ifndef UINT32_C
#define UINT32_C(x) x##U
#endif
#ifndef UINT64_C
#define UINT64_C(x) x##ULL
#endif
#ifndef SIZE_MAX
#define SIZE_MAX ULONG_MAX
#endif
#ifndef PTRDIFF_MAX
#define PTRDIFF_MAX LONG_MAX
#endif
#ifndef INTPTR_MAX
#define INTPTR_MAX LLONG_MAX
#endif
#ifndef UINTPTR_MAX
#define UINTPTR_MAX ULLONG_MAX
#endif
namespace std {
using ::int8_t; using ::int_least8_t; using ::int_fast8_t; using ::uint8_t; using ::uint_least8_t;
using ::uint_fast8_t; using ::int16_t; using ::int_least16_t; using ::int_fast16_t;
using ::uint16_t; using ::uint_least16_t; using ::uint_fast16_t; using ::int32_t;
using ::int_least32_t; using ::int_fast32_t; using ::uint32_t; using ::uint_least32_t;
using ::uint_fast32_t; using ::int64_t; using ::int_least64_t; using ::int_fast64_t;
using ::intptr_t; using ::intmax_t; using ::uint64_t; using ::uint_least64_t; using ::uint_fast64_t;
using ::uintptr_t; using ::uintmax_t; using ::size_t;
}
#endif
