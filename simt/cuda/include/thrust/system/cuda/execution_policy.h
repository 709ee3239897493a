/// @file
/// `thrust::cuda::par.on(stream)`. The work is done at once on the CPU, so it first waits for that stream.
#pragma once

#include <thrust/execution_policy.h>

THRUST_NAMESPACE_BEGIN
namespace cuda {

inline const struct Parallel : thrust::detail::device_t {
  const thrust::detail::device_t& on(cudaStream_t stream) const {
    cudaStreamSynchronize(stream);
    return thrust::device;
  }
} par, par_nosync;

}  // namespace cuda
THRUST_NAMESPACE_END
