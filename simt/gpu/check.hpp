/// @file
/// Turns the CUDA runtime's errors into exceptions.
#pragma once

#include <cuda_runtime_api.h>

namespace simt::gpu {

/// Throws unless `result` is success. `doing` completes "CUDA failed while ...".
void check(cudaError_t result, const char* doing);

}  // namespace simt::gpu
