/// @file
/// What stands before the source of a `tierdnn.Kernel`. The build defines OPERATION.
#pragma once

#include <stdexcept>

#include "exercises/runner/rungs.hpp"

using lab::Call;
using lab::Tensor;

/// Whether run() can do this call. The library keeps the others.
bool applies(const Call& call);
void run(const Call& call);

std::vector<lab::Rung> lab::rungs() {  // NOLINT(misc-definitions-in-headers): only that one file includes it.
  return {{OPERATION, applies, [](const Call& call) {
             run(call);
             const cudaError_t error = cudaGetLastError();
             if (error != cudaSuccess) throw std::runtime_error(cudaGetErrorString(error));
           }}};
}
