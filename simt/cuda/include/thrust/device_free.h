/// @file
/// In place of Thrust's own, which on a CPU would call free.
#pragma once

#include <thrust/device_ptr.h>

THRUST_NAMESPACE_BEGIN

inline void device_free(device_ptr<void> memory) { cudaFree(memory.get()); }

THRUST_NAMESPACE_END
