// The benchmarks' kernels. The first ones are the shortest whose every argument can be checked:
// each block adds scalar i to counter i.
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

// Takes the step from memory, where a fill or an upload has just put it.
extern "C" __global__ void addStored(u32 *a, const u32 *stored, u32, u32) { atomicAdd(a, *stored); }

static __device__ unsigned long long now() {
  unsigned long long nanos;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(nanos));
  return nanos;
}

// Keeps the device busy for the given time, then counts as add4 does.
extern "C" __global__ void spin(u32 *a, u32 *b, u32 step, u32 nanos) {
  unsigned long long end = now() + nanos;
  while (now() < end) {
  }
  atomicAdd(a, step);
  atomicAdd(b, nanos);
}

extern "C" __global__ void saxpy(float *y, const float *x, float a, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) {
    y[i] += a * x[i];
  }
}

// A service's request: one block picks evenly spaced elements of the query.
extern "C" __global__ void sample(float *hits, const float *query, int n) {
  hits[threadIdx.x] = query[threadIdx.x * (n / blockDim.x)];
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
