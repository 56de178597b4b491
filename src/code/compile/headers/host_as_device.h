// Read before a source that has __host__ functions, which NVRTC refuses even if nothing calls them.
// Without the mark they are device functions, and are dropped if they are unused.
#ifndef __FERROCUDA_HOST_AS_DEVICE
#define __FERROCUDA_HOST_AS_DEVICE
#undef __host__
#define __host__
// Thrust's CUDA back end calls the host's runtime. Its sequential algorithms need no back end.
#ifndef THRUST_DEVICE_SYSTEM
#define THRUST_DEVICE_SYSTEM THRUST_DEVICE_SYSTEM_CPP
#endif
#endif
