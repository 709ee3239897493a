/// @file
/// For kernels whose blocks wait for each other.
///
/// The emulator runs one block after another, so there a block may wait only for what an earlier launch has written.
#pragma once

#include <bit>
#include <stdexcept>

#include "simt/kernel.cuh"

namespace simt {

/// Starts all blocks at once, or fails if the GPU cannot hold them. After an ordinary launch, a block might wait for
/// one that starts only when it has ended.
template <class... Parameters, class... Arguments>
void launch_together(void (*kernel)(Parameters...), dim3 grid, dim3 block, std::size_t shared_bytes, Stream stream,
                     const Arguments&... arguments) {
#ifdef __CUDACC__
  gpu::check(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, static_cast<int>(shared_bytes)),
             "asking for shared memory");
  cudaLaunchAttribute together{.id = cudaLaunchAttributeCooperative};
  together.val.cooperative = 1;
  const cudaLaunchConfig_t config{grid, block, shared_bytes, stream, &together, 1};
  gpu::check(cudaLaunchKernelEx(&config, kernel, arguments...), "launching a cooperative kernel");
#else
  launch(kernel, grid, block, shared_bytes, stream, arguments...);
#endif
}

/// Reads from the L2 cache, which all blocks share, and past this multiprocessor's own L1. It orders nothing else.
__device__ inline uint4 load_coherent(const uint4* from) {
#ifdef __CUDACC__
  uint4 value;
  asm volatile("ld.relaxed.gpu.global.v4.u32 {%0,%1,%2,%3}, [%4];"
               : "=r"(value.x), "=r"(value.y), "=r"(value.z), "=r"(value.w)
               : "l"(from));
  return value;
#else
  return *from;
#endif
}

/// The store that load_coherent() may race with. `Bits` is an unsigned integer of 16 or 32 bits.
template <class Bits>
__device__ void store_coherent(Bits* to, Bits value) {
#ifdef __CUDACC__
  if constexpr (sizeof(Bits) == 2) {
    asm volatile("st.relaxed.gpu.global.u16 [%0], %1;" ::"l"(to), "h"(value));
  } else {
    asm volatile("st.relaxed.gpu.global.u32 [%0], %1;" ::"l"(to), "r"(value));
  }
#else
  *to = value;
#endif
}

/// Asks for an address's line to be brought into the L2 cache, without waiting for it.
__device__ inline void prefetch([[maybe_unused]] const void* address) {
#ifdef __CUDACC__
  asm volatile("prefetch.global.L2 [%0];" ::"l"(address));
#endif
}

/// Ends the kernel with an error. A wait that has gone on for too long does this, rather than hang the GPU.
__device__ inline void give_up() {
#ifdef __CUDACC__
  __trap();
#else
  throw std::runtime_error("a block waits for something that never comes");
#endif
}

}  // namespace simt
