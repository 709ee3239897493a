/// @file
/// Starting a kernel while the one before it in the stream is still finishing (programmatic dependent launch).
///
/// This hides a microsecond or two for each launch. It needs compute capability 9.0; elsewhere the launch is ordinary.
/// Blocks go where there is room first, so a small grid of long blocks can end up crowded on a few multiprocessors.
/// Such kernels are better launched in the ordinary way.
#pragma once

#include "simt/kernel.cuh"

namespace simt {

/// Every thread of a kernel that `launch_dependent` starts must call this before it touches global memory.
__device__ inline void wait_for_previous_kernel() {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.launch_dependents; griddepcontrol.wait;" ::: "memory");
#endif
}

/// Static, because its behaviour depends on the GPUs that the including file is compiled for.
template <class... Parameters, class... Arguments>
static void launch_dependent(void (*kernel)(Parameters...), dim3 grid, dim3 block, std::size_t shared_bytes,
                             Stream stream, const Arguments&... arguments) {
#ifdef __CUDACC__
  // Code for an older GPU can run on a newer one, but it would not wait.
  if constexpr (std::min({__CUDA_ARCH_LIST__}) >= 900) {
    gpu::allow_shared_bytes(reinterpret_cast<const void*>(kernel), shared_bytes);
    cudaLaunchAttribute overlap{.id = cudaLaunchAttributeProgrammaticStreamSerialization};
    overlap.val.programmaticStreamSerializationAllowed = 1;
    const cudaLaunchConfig_t config{grid, block, shared_bytes, stream, &overlap, 1};
    gpu::check(cudaLaunchKernelEx(&config, kernel, arguments...), "launching a kernel");
    return;
  }
#endif
  launch(kernel, grid, block, shared_bytes, stream, arguments...);
}

}  // namespace simt
