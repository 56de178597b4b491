/* A link-time stand-in for libcuda. Each function forwards to the driver that ferrocuda_open
 * loaded, so the cdylib builds with no toolkit and loads with no driver. */

#include <dlfcn.h>
#include <stddef.h>
#include <stdint.h>

typedef void *Ptr;
typedef int32_t I32;
typedef uint8_t U8;
typedef uint16_t U16;
typedef uint32_t U32;
typedef uint64_t U64;

enum { SUCCESS = 0, NOT_SUPPORTED = 801, UNKNOWN = 999 };

static _Thread_local int last_failure;

/* cust declares the result as a Rust enum, for which a newer code is undefined behaviour. It is
 * told only whether the call failed; the code itself waits in last_failure. */
static int report(int status) {
  if (status == SUCCESS) return SUCCESS;
  last_failure = status;
  return UNKNOWN;
}

int ferrocuda_last_failure(void) { return last_failure; }

#define EACH1(f, t) f(t, a1)
#define EACH2(f, t, ...) f(t, a2), EACH1(f, __VA_ARGS__)
#define EACH3(f, t, ...) f(t, a3), EACH2(f, __VA_ARGS__)
#define EACH4(f, t, ...) f(t, a4), EACH3(f, __VA_ARGS__)
#define EACH5(f, t, ...) f(t, a5), EACH4(f, __VA_ARGS__)
#define EACH6(f, t, ...) f(t, a6), EACH5(f, __VA_ARGS__)
#define EACH7(f, t, ...) f(t, a7), EACH6(f, __VA_ARGS__)
#define EACH8(f, t, ...) f(t, a8), EACH7(f, __VA_ARGS__)
#define EACH9(f, t, ...) f(t, a9), EACH8(f, __VA_ARGS__)
#define EACH10(f, t, ...) f(t, a10), EACH9(f, __VA_ARGS__)
#define EACH11(f, t, ...) f(t, a11), EACH10(f, __VA_ARGS__)
#define TWELFTH(a, b, c, d, e, f, g, h, i, j, k, chosen, ...) chosen
#define EACH(f, ...)                                                                           \
  TWELFTH(__VA_ARGS__, EACH11, EACH10, EACH9, EACH8, EACH7, EACH6, EACH5, EACH4, EACH3, EACH2, \
          EACH1, unused)(f, __VA_ARGS__)
#define PARAMETER(type, name) type name
#define ARGUMENT(type, name) name

/* A function that the driver lacks fails alone, with NOT_SUPPORTED. */
#define FORWARD(symbol, parameters, arguments) \
  static int(*driver_##symbol) parameters;     \
  int symbol parameters { return report(driver_##symbol ? driver_##symbol arguments : NOT_SUPPORTED); }

#define ENTRY0(symbol) FORWARD(symbol, (void), ())
#define ENTRY(symbol, ...) FORWARD(symbol, (EACH(PARAMETER, __VA_ARGS__)), (EACH(ARGUMENT, __VA_ARGS__)))
#include "entry_points.def"
#undef ENTRY0
#undef ENTRY

/* Returns NULL, or the loader's reason for failing. Must finish before any other call begins. */
const char *ferrocuda_open(const char *path) {
  void *driver = dlopen(path, RTLD_NOW | RTLD_LOCAL);
  if (!driver) return dlerror();
#define ENTRY0(symbol) driver_##symbol = dlsym(driver, #symbol);
#define ENTRY(symbol, ...) ENTRY0(symbol)
#include "entry_points.def"
  return NULL;
}
