// NVRTC itself declares printf.
#ifndef __FERROCUDA_STDIO
#define __FERROCUDA_STDIO
#include <stddef.h>
#ifndef EOF
#define EOF (-1)
#endif
namespace std {
using ::printf;
}
#endif
