/// @file
/// Every header of Thrust starts with this one. Ours comes first on the path, and picks Thrust's own back end for CPUs.
#pragma once

#if !__has_include_next(<thrust/detail/config.h>)
#error "Thrust is not installed: on Debian and Ubuntu it is the package libthrust-dev"
#endif

#include <cuda_runtime.h>

#undef THRUST_DEVICE_SYSTEM
#define THRUST_DEVICE_SYSTEM THRUST_DEVICE_SYSTEM_CPP

// Thrust would take these to mean nvcc.
#pragma push_macro("__CUDACC__")
#pragma push_macro("__CUDA_ARCH__")
#undef __CUDACC__
#undef __CUDA_ARCH__
#include_next <thrust/detail/config.h>
#pragma pop_macro("__CUDACC__")
#pragma pop_macro("__CUDA_ARCH__")
