// Kernels that take structs by value and write every field to a 64-bit slot: integers widened,
// floating-point numbers as their bits, and for a pointer the int that it points to (-1 if null).

struct Writer {
  long long *next;
  __device__ void put(long long value) { *next++ = value; }
  __device__ void put(float value) { *next++ = __float_as_int(value); }
  __device__ void put(double value) { *next++ = __double_as_longlong(value); }
  __device__ void put(const int *pointer) { *next++ = pointer ? *pointer : -1; }
  template <typename T> __device__ void put(T value) { *next++ = value; }
  template <typename T, typename... Rest> __device__ void put(T first, Rest... rest) {
    put(first);
    put(rest...);
  }
};

struct Step { float dt; int steps; };

extern "C" __global__ void echoStep(long long *out, Step s, int after) {
  Writer{out}.put(s.dt, s.steps, after);
}

// Padding before most fields and after the last.
struct Mixed {
  signed char b; double d; short s; int i; bool flag; long long l; unsigned short c; float f;
  const int *pointer; signed char last;
};

extern "C" __global__ void echoMixed(long long *out, signed char before, Mixed m, short after) {
  Writer{out}.put(before, m.b, m.d, m.s, m.i, m.flag, m.l, m.c, m.f, m.pointer, m.last, after);
}

// The inner struct brings its own alignment and its own tail padding.
struct Inner { double d; signed char b; };
struct Outer { signed char first; Inner inner; signed char middle; Step step; short last; };

extern "C" __global__ void echoOuter(long long *out, Outer o) {
  Writer{out}.put(o.first, o.inner.d, o.inner.b, o.middle, o.step.dt, o.step.steps, o.last);
}

struct Arrays {
  signed char b[3]; short s[3]; int i[2]; bool flags[1]; long long l[2]; unsigned short c[1];
  float f[2]; double d[2];
};

extern "C" __global__ void echoArrays(long long *out, Arrays a) {
  Writer{out}.put(a.b[0], a.b[1], a.b[2], a.s[0], a.s[1], a.s[2], a.i[0], a.i[1], a.flags[0],
                  a.l[0], a.l[1], a.c[0], a.f[0], a.f[1], a.d[0], a.d[1]);
}

extern "C" __global__ void echoFloat4(long long *out, int before, float4 v) {
  Writer{out}.put(before, v.x, v.y, v.z, v.w);
}

struct Particle { int id; float4 position; signed char kind; };

extern "C" __global__ void echoParticle(long long *out, Particle p) {
  Writer{out}.put(p.id, p.position.x, p.position.y, p.position.z, p.position.w, p.kind);
}

struct Tiny { signed char a, b, c; };

extern "C" __global__ void echoTwo(long long *out, Tiny t, Step s) {
  Writer{out}.put(t.a, t.b, t.c, s.dt, s.steps);
}

// Nearly all of the 4 KiB that every device allows for parameters.
struct Table { int entries[1000]; };

extern "C" __global__ void echoTable(long long *out, Table t) {
  Writer{out}.put(t.entries[0], t.entries[499], t.entries[999]);
}

extern "C" __global__ void echoScalars(
    long long *out, signed char b, short s, unsigned short c, int i, long long l, bool flag,
    float f, double d, const int *pointer, int i2, float f2, long long l2, double d2, short s2,
    signed char b2, int i3, float f3, long long l3, int i4) {
  Writer{out}.put(b, s, c, i, l, flag, f, d, pointer, i2, f2, l2, d2, s2, b2, i3, f3, l3, i4);
}
