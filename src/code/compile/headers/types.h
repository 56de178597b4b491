// The integer types of <sys/types.h>.
#ifndef __FERROCUDA_TYPES
#define __FERROCUDA_TYPES
#include <stdint.h>
typedef long ssize_t;
typedef unsigned int uint;
typedef unsigned short ushort;
typedef unsigned long ulong;
#endif
