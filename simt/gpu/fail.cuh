/// @file
/// Ending a kernel with an error.
#pragma once

#include <cstdint>

namespace simt::gpu {

/// The launch fails with an illegal address. `__trap()` would be plainer, but with one in a kernel ptxas keeps all its
/// warps to the registers that they started with, whatever `setmaxnreg` says.
__device__ inline void fail_if(bool condition) {
  if (condition) asm volatile("st.global.u32 [%0], 0;" ::"l"(std::uint64_t{0}));
}

}  // namespace simt::gpu
