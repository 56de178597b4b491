// <atomic>, from libcu++.
#ifndef __FERROCUDA_ATOMIC
#define __FERROCUDA_ATOMIC
#include <cuda/std/atomic>
namespace std {
using cuda::std::atomic; using cuda::std::atomic_ref; using cuda::std::atomic_flag;
using cuda::std::atomic_thread_fence; using cuda::std::memory_order;
using cuda::std::memory_order_relaxed; using cuda::std::memory_order_acquire;
using cuda::std::memory_order_release; using cuda::std::memory_order_acq_rel;
using cuda::std::memory_order_seq_cst;
}
#endif
