// NVRTC itself declares what a device has of these functions.
#ifndef __FERROCUDA_STDLIB
#define __FERROCUDA_STDLIB
#include <stddef.h>
#ifndef EXIT_SUCCESS
#define EXIT_SUCCESS 0
#endif
#ifndef EXIT_FAILURE
#define EXIT_FAILURE 1
#endif
#ifndef RAND_MAX
#define RAND_MAX 2147483647
#endif
namespace std {
using ::malloc; using ::free; using ::abs; using ::labs; using ::llabs;
}
#endif
