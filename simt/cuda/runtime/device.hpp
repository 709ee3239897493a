/// @file
/// The one device that a program sees.
#pragma once

#include "simt/cuda/include/driver_types.h"

namespace simt::cuda {

const cudaDeviceProp& device_properties();

}  // namespace simt::cuda
