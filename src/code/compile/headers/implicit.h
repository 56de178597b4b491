// What a source may use without an #include under nvcc, which reads the host's headers first.
#include <algorithm>
#include <float.h>
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#if __has_include(<cuda/std/limits>)
#include <limits>
#endif
