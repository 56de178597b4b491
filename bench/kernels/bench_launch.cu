// The shortest kernels whose every argument can be checked: each block adds scalar i to counter i.
typedef unsigned u32;

#define ADD4(name, weight)                                             \
  extern "C" __global__ void name(u32 *a, u32 *b, u32 step, u32 y) {   \
    atomicAdd(a, weight * step);                                       \
    atomicAdd(b, weight * y);                                          \
  }

ADD4(add4, 1)
ADD4(add4x2, 2)
ADD4(add4x3, 3)
ADD4(add4x4, 4)
ADD4(add4x5, 5)
ADD4(add4x6, 6)
ADD4(add4x7, 7)

extern "C" __global__ void add16(u32 *a, u32 *b, u32 *c, u32 *d, u32 *e, u32 *f, u32 *g, u32 *h,
                                 u32 step, u32 t, u32 u, u32 v, u32 w, u32 x, u32 y, u32 z) {
  atomicAdd(a, step);
  atomicAdd(b, t);
  atomicAdd(c, u);
  atomicAdd(d, v);
  atomicAdd(e, w);
  atomicAdd(f, x);
  atomicAdd(g, y);
  atomicAdd(h, z);
}

// The last two meet only a driver whose launch does nothing, so their signatures are all that counts.
extern "C" __global__ void take16Buffers(u32 *, u32 *, u32 *, u32 *, u32 *, u32 *, u32 *, u32 *,
                                         u32 *, u32 *, u32 *, u32 *, u32 *, u32 *, u32 *, u32 *) {}

struct Settings {
  float dt;
  int steps;
  double scale;
};

extern "C" __global__ void takeStruct(u32 *, u32 *, u32, Settings) {}
