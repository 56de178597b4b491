// NVRTC itself declares clock.
#ifndef __FERROCUDA_TIME
#define __FERROCUDA_TIME
typedef long long time_t;
namespace std {
using ::clock; using ::clock_t; using ::time_t;
}
#endif
