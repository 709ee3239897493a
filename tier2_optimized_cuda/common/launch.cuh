/// @file
/// The launch of a kernel that has one thread for each item.
#pragma once

#include "simt/dependent_launch.cuh"

namespace tierdnn::tier2 {

inline constexpr int threads_per_block = 128;

/// The last block may have threads past `count`. The kernel must call simt::wait_for_previous_kernel().
template <class... Parameters, class... Arguments>
void launch_threads(int count, simt::Stream stream, void (*kernel)(Parameters...), const Arguments&... arguments) {
  simt::launch_dependent(kernel, simt::divide_up(count, threads_per_block), threads_per_block, 0, stream, arguments...);
}

}  // namespace tierdnn::tier2
