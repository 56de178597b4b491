// NVRTC itself declares va_list and its macros.
#ifndef __FERROCUDA_STDARG
#define __FERROCUDA_STDARG
namespace std {
using ::va_list;
}
#endif
