/// @file
/// Launching on a GPU.
#pragma once

#include <cstddef>

#include "simt/device_properties.hpp"
#include "simt/gpu/check.hpp"

namespace simt {

namespace gpu {

/// A kernel must ask before it uses more than 48 KiB of shared memory. `bytes` is the dynamic part.
void allow_shared_bytes(const void* kernel, std::size_t bytes);

}  // namespace gpu

template <class... Parameters, class... Arguments>
void launch(void (*kernel)(Parameters...), dim3 grid, dim3 block, std::size_t shared_bytes, Stream stream,
            const Arguments&... arguments) {
  gpu::allow_shared_bytes(reinterpret_cast<const void*>(kernel), shared_bytes);
  kernel<<<grid, block, shared_bytes, stream>>>(arguments...);
  gpu::check(cudaGetLastError(), "launching a kernel");
}

template <class T>
__device__ T* dynamic_shared() {
  extern __shared__ __align__(16) unsigned char dynamic_shared_bytes[];
  return reinterpret_cast<T*>(dynamic_shared_bytes);
}

}  // namespace simt
