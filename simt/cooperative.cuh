/// @file
/// For kernels whose blocks wait for each other.
///
/// The emulator runs one block after another, so there a block may wait only for what an earlier launch has written.
#pragma once

#include <stdexcept>

#include "simt/kernel.cuh"

namespace simt {

/// Starts all blocks at once, or fails if the GPU cannot hold them. After an ordinary launch, a block might wait for
/// one that starts only when it has ended.
template <class... Parameters, class... Arguments>
void launch_cooperative(void (*kernel)(Parameters...), dim3 grid, dim3 block, std::size_t shared_bytes, Stream stream,
                        const Arguments&... arguments) {
#ifdef __CUDACC__
  gpu::allow_shared_bytes(reinterpret_cast<const void*>(kernel), shared_bytes);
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

/// The store that load_coherent() may race with. Each word arrives whole.
template <std::size_t Count>
__device__ void store_coherent(void* to, const unsigned (&words)[Count]) {
  static_assert(Count <= 2, "one or two words");
#ifdef __CUDACC__
  if constexpr (Count == 1) {
    asm volatile("st.relaxed.gpu.global.u32 [%0], %1;" ::"l"(to), "r"(words[0]));
  } else {
    asm volatile("st.relaxed.gpu.global.v2.u32 [%0], {%1,%2};" ::"l"(to), "r"(words[0]), "r"(words[1]));
  }
#else
  std::copy_n(words, Count, static_cast<unsigned*>(to));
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
