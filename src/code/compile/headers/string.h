// NVRTC itself declares memcpy and memset.
#ifndef __FERROCUDA_STRING
#define __FERROCUDA_STRING
#include <stddef.h>
__device__ inline void *memmove(void *to, const void *from, size_t count) {
  char *out = (char *)to;
  const char *in = (const char *)from;
  if (out < in) {
    for (size_t i = 0; i < count; i++) out[i] = in[i];
  } else {
    while (count--) out[count] = in[count];
  }
  return to;
}
__device__ inline int memcmp(const void *left, const void *right, size_t count) {
  const unsigned char *a = (const unsigned char *)left, *b = (const unsigned char *)right;
  for (size_t i = 0; i < count; i++) {
    if (a[i] != b[i]) return a[i] - b[i];
  }
  return 0;
}
__device__ inline size_t strlen(const char *text) {
  size_t length = 0;
  while (text[length]) length++;
  return length;
}
__device__ inline int strncmp(const char *a, const char *b, size_t count) {
  for (size_t i = 0; i < count && (a[i] || b[i]); i++) {
    if (a[i] != b[i]) return (unsigned char)a[i] - (unsigned char)b[i];
  }
  return 0;
}
__device__ inline int strcmp(const char *a, const char *b) { return strncmp(a, b, ~(size_t)0); }
namespace std {
using ::memcpy; using ::memset; using ::memmove; using ::memcmp; using ::strlen; using ::strncmp;
using ::strcmp;
}
#endif
