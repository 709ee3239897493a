/// @file
/// What the files of tier 1 share: the size of a grid, the step from a thread to its element,
/// and the record that makes a kernel a rung.
#pragma once

#include "api/contract/point.hpp"
#include "api/contract/rung.hpp"
#include "simt/kernel.cuh"

namespace tierdnn::tier1 {

// [grid]
inline constexpr int block_threads = 256;

/// A thread for each of `count` items, up to 2^30. So a thread's number fits in 32 bits, and the loop takes the rest.
inline unsigned blocks_for(std::int64_t count) {
  return static_cast<unsigned>(std::min<std::int64_t>(simt::divide_up(count, block_threads), 1 << 22));
}
// [grid]

/// For a sum whose length the problem decides. One thread adds it all up in turn, and a float would drift, and after
/// 2^24 like terms stand still.
using LongSum = double;

struct Cell {
  int n, c;
  Point at;
};

// [unflatten]
/// The i-th cell of images with C channels of the given size.
/// w varies fastest, which keeps a warp's accesses close together in NCHW and scatters them in NHWC.
__device__ inline Cell unflatten(std::int64_t i, int C, Point size) {
  const auto take = [&i](int radix) {
    const auto digit = static_cast<int>(i % radix);
    i /= radix;
    return digit;
  };
  const int w = take(size.w);
  const int h = take(size.h);
  const int d = take(size.d);
  const int c = take(C);
  return {static_cast<int>(i), c, {d, h, w}};
}
// [unflatten]

template <class Problem>
Rung naive(void (*run)(const Problem&, const Context&)) {
  return make_rung<Problem>({"naive", "the definition's outer loops, handed to threads"}, always, run);
}

}  // namespace tierdnn::tier1
