/// @file
/// The few functions of the CUDA driver that the runtime has no counterpart for.
#pragma once

#include <stdexcept>
#include <string>

#include <cuda.h>

#include "simt/gpu/check.hpp"

namespace simt::gpu {

/// Looked up at run time, so that the module loads on a machine without a driver.
template <class Function>
Function* driver_function(const char* name) {
  void* function = nullptr;
#if CUDART_VERSION >= 12050
  check(cudaGetDriverEntryPointByVersion(name, &function, 12000, cudaEnableDefault), "looking into the driver");
#else
  check(cudaGetDriverEntryPoint(name, &function, cudaEnableDefault), "looking into the driver");
#endif
  if (function == nullptr) throw std::runtime_error(std::string("the CUDA driver has no ") + name);
  return reinterpret_cast<Function*>(function);
}

}  // namespace simt::gpu
