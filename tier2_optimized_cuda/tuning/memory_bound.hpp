/// @file
/// The fitted constants of the elementwise, transposing and windowed kernels. All are an H100's. Each comment names the
/// problem line on which `tierdnn bench` shows the effect of a change.
#pragma once

#include <cstdint>

namespace tierdnn::tier2::tuning {

/// The vectors of `width` elements that an elementwise thread loads from each input. Set by `activation`, with and
/// without `x.shift=1`.
constexpr int elementwise_loads(int width) { return width == 1 ? 4 : 2; }

/// The shortest innermost axis that repays a transpose through shared memory, since a narrow tile leaves most threads
/// idle. Set by where `padded_tiles` and `vectors` cross on `transform ... to=nhwc`, as the channels grow.
inline constexpr int shortest_transposed_axis = 16;

/// The shortest stride at which pooling from shared memory beats the L1 cache. Set by where `bands` and `bundles` cross
/// on `pooling` in NCHW.
inline constexpr int shortest_tiled_pooling_stride = 4;

/// A pooling's row tile. Eight such blocks share an SM, so that some load while others pool. Set by
/// `pooling ... r=7,7 stride=7,7`.
inline constexpr int pooling_tile_bytes = 26 << 10;

/// The most intermediate results that count on staying in the L2 cache from one launch to the next. Set by
/// `pooling ... mode=max backward=1` and `sampler ... backward=1` on large batches.
inline constexpr std::int64_t part_bytes = 8 << 20;

}  // namespace tierdnn::tier2::tuning
