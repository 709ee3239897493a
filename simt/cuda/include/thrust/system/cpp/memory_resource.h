/// @file
/// Where a device_vector gets its memory. Thrust's own file of this name uses `new`, whose memory no kernel may touch.
#pragma once

#include <thrust/detail/config.h>
#include <thrust/mr/fancy_pointer_resource.h>
#include <thrust/system/cpp/pointer.h>
#include <thrust/system/detail/bad_alloc.h>

namespace simt::cuda {

template <bool Managed>
struct ThrustMemory final : thrust::mr::memory_resource<> {
  void* do_allocate(std::size_t bytes, std::size_t = 0) override {
    void* memory = nullptr;
    const cudaError_t error = Managed ? cudaMallocManaged(&memory, bytes) : cudaMalloc(&memory, bytes);
    if (error != cudaSuccess) throw thrust::system::detail::bad_alloc(cudaGetErrorString(cudaGetLastError()));
    return memory;
  }

  void do_deallocate(void* memory, std::size_t = 0, std::size_t = 0) override { cudaFree(memory); }
};

}  // namespace simt::cuda

THRUST_NAMESPACE_BEGIN
namespace system::cpp {

using memory_resource = mr::fancy_pointer_resource<simt::cuda::ThrustMemory<false>, pointer<void>>;
using universal_memory_resource = mr::fancy_pointer_resource<simt::cuda::ThrustMemory<true>, universal_pointer<void>>;
using universal_host_pinned_memory_resource = universal_memory_resource;

}  // namespace system::cpp
THRUST_NAMESPACE_END
