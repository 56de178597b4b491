// nvcc -cubin -G -arch=sm_90 types.cu
namespace sim {
struct Body { int id; float2 at; float *out; };
enum class Mode : short { A, B };
struct Base { int b; };
struct Derived : Base { char c; unsigned char cells[2][3]; bool ok; Mode mode; };
union Either { int i; float f; };
struct Bits { int a : 3; int b : 5; };
struct Node { Node *next; long long key; };
struct Unknown;
typedef float real;

__global__ void structs(const Body body, Derived derived, Either either, Bits bits) {}
__global__ void pointers(const real *__restrict__ x, void *any, Node *list, Unknown *unknown, Body *bodies,
                         float4 (*rows)[4], Either *either, float **table) {}
}

extern "C" __global__ void plain(size_t n, signed char, int &r) {}
