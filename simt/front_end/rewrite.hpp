/// @file
/// Turns CUDA into C++ for the emulator. simt/emulator/rewritten.hpp defines what the right side uses.
///
/// | CUDA | C++ |
/// |---|---|
/// | `k<T><<<grid, block>>>(a, b)` | `SIMT_KERNEL(k<T>)(grid, block)(a, b)` |
/// | `extern __shared__ float s[];` | `float (&s)[] = SIMT_DYNAMIC_SHARED;` |
/// | `__launch_bounds__(128) k() {` | The same, and then `SIMT_BOUNDS(128);` |
/// | `__device__ int n;` | The same, and then `SIMT_VARIABLE(n, device);` |
/// | `(void*)k`, for a kernel | `(void*)SIMT_UNTYPED(k)` |
#pragma once

#include <string>
#include <string_view>

namespace simt::front_end {

/// The source may or may not have been preprocessed. Every line keeps its number, and what is not understood is left
/// for the compiler to complain of.
std::string rewrite(std::string_view source);

}  // namespace simt::front_end
