/// @file
/// Launching on a GPU.
#pragma once

#include <cstddef>

#include "simt/facts.hpp"
#include "simt/gpu/check.hpp"

namespace simt {

namespace gpu {

template <class Kernel>
void allow_shared_bytes(Kernel kernel, std::size_t bytes) {
  constexpr std::size_t granted_without_asking = 48 * 1024;
  if (bytes <= granted_without_asking) return;
  check(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, static_cast<int>(bytes)),
        "asking for shared memory");
}

}  // namespace gpu

template <class... Parameters, class... Arguments>
void launch(void (*kernel)(Parameters...), dim3 grid, dim3 block, std::size_t shared_bytes, Stream stream,
            const Arguments&... arguments) {
  gpu::allow_shared_bytes(kernel, shared_bytes);
  kernel<<<grid, block, shared_bytes, stream>>>(arguments...);
  gpu::check(cudaGetLastError(), "launching a kernel");
}

template <class T>
__device__ T* dynamic_shared() {
  extern __shared__ __align__(16) unsigned char dynamic_shared_bytes[];
  return reinterpret_cast<T*>(dynamic_shared_bytes);
}

}  // namespace simt
