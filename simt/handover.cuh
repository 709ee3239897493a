/// @file
/// Handing results in global memory from one running block to another.
#pragma once

#include "simt/cooperative.cuh"

namespace simt {

/// Sets a flag. Whoever sees the value also sees all that this thread has written, or has waited for at a barrier.
__device__ inline void store_release(int* flag, int value) {
#ifdef __CUDACC__
  asm volatile("st.release.gpu.global.s32 [%0], %1;" ::"l"(flag), "r"(value) : "memory");
#else
  __threadfence();
  atomicExch(flag, value);
#endif
}

__device__ inline int load_acquire(int* flag) {
#ifdef __CUDACC__
  int value;
  asm volatile("ld.acquire.gpu.global.s32 %0, [%1];" : "=r"(value) : "l"(flag) : "memory");
  return value;
#else
  return atomicAdd(flag, 0);
#endif
}

/// Waits for a flag to reach a value. It gives up after half a minute or so, so that a bug cannot hang the GPU.
__device__ inline void wait_for_flag(int* flag, int value) {
  for (int tries = 0; load_acquire(flag) < value; ++tries) {
#ifdef __CUDACC__
    // As in an mbarrier's wait, a store to address 0 stands in for a trap.
    if (tries == 1 << 26) asm volatile("st.global.u32 [%0], 0;" ::"l"(0ULL));
#else
    if (tries == 1 << 26) give_up();
#endif
  }
}

/// Four atomicAdds, which are one instruction on Hopper. The L2 cache does the adding, and nothing comes back.
__device__ inline void add_atomically(float4* to, float4 terms) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 900 && __CUDACC_VER_MAJOR__ * 100 + __CUDACC_VER_MINOR__ >= 1201
  asm volatile("red.global.add.v4.f32 [%0], {%1,%2,%3,%4};" ::"l"(to), "f"(terms.x), "f"(terms.y), "f"(terms.z),
               "f"(terms.w)
               : "memory");
#else
  atomicAdd(&to->x, terms.x);
  atomicAdd(&to->y, terms.y);
  atomicAdd(&to->z, terms.z);
  atomicAdd(&to->w, terms.w);
#endif
}

}  // namespace simt
