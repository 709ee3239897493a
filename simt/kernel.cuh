/// @file
/// The one header that a kernel needs, on a GPU and on the emulator alike.
///
/// A kernel is ordinary CUDA. A host compiler cannot parse two things, which simt/front_end rewrites in a .cu file.
/// Headers do not pass through it, so they write them in another way:
/// - `simt::launch(kernel, grid, block, shared_bytes, stream, arguments...)` stands for `kernel<<<...>>>(...)`;
/// - `simt::dynamic_shared<T>()` stands for `extern __shared__ T name[]`.
#pragma once

#include <algorithm>
#include <cstdint>

#include "simt/device_properties.hpp"
#include "simt/float16.hpp"

#ifdef __CUDACC__
#include "simt/gpu/launch.cuh"
#else
#include "simt/emulator/atomics.hpp"
#include "simt/emulator/language.hpp"
#include "simt/emulator/launch.hpp"
#include "simt/emulator/math.hpp"
#include "simt/emulator/matrices.hpp"
#include "simt/emulator/warp.hpp"
#endif

namespace simt {

/// A grid's y and z go no higher, so a kernel loops over whatever is left.
inline constexpr int max_grid_height = 65535;

__device__ inline std::int64_t global_thread_index() { return std::int64_t{blockIdx.x} * blockDim.x + threadIdx.x; }
__device__ inline std::int64_t global_thread_count() { return std::int64_t{gridDim.x} * blockDim.x; }

/// Launches a kernel that strides over `count` items by global_thread_count(): a thread for each, up to 2^30.
template <class... Parameters, class... Arguments>
void launch_for_each(std::int64_t count, Stream stream, void (*kernel)(Parameters...), const Arguments&... arguments) {
  constexpr int threads = 256;
  const auto blocks = static_cast<unsigned>(std::min<std::int64_t>(divide_up(count, threads), 1 << 22));
  launch(kernel, blocks, threads, 0, stream, arguments...);
}

}  // namespace simt
