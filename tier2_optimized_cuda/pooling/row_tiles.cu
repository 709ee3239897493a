/// @file
/// Pooling with long strides in NCHW, on a tile of rows in shared memory: the rung `bands`. Builds on `bundles`.
///
/// @par Bottleneck
/// With a stride of 7, each of a warp's loads touches seven cache lines and uses a seventh of each. The rest must wait
/// in the L1 cache for later loads, and with many warps it is evicted first.
/// @par Idea
/// The windows of a few output rows lie in one unbroken run of memory, even from one feature map to the next. A block
/// copies that tile to shared memory in vectors, and its threads pool from there.
/// @par Applies when
/// The images are two-dimensional and packed NCHW, the stride along a row is 4 or more, and a tile fits.
/// @par Numerics and ceiling
/// As `bundles`. Where windows do not overlap, each byte crosses the bus once.
#include "api/contract/packing.hpp"
#include "simt/async_copy.cuh"
#include "tier2_optimized_cuda/common/alignment.hpp"
#include "tier2_optimized_cuda/pooling/pool_window.cuh"
#include "tier2_optimized_cuda/tuning/memory_bound.hpp"

namespace tierdnn::tier2 {
namespace {

/// Rows are numbered through all the feature maps.
struct RowTiles {
  int rows, rows_each;  ///< Of the output.
  FastDivmod by_height, by_width;
  int elements;  ///< Of the input.
};

// [kernel]
template <class T>
__global__ void __launch_bounds__(threads_per_block)
    pooling_row_tiles_kernel(Pooling pool, RowTiles tiles, const T* x, T* y, VectorBlend blend) {
  constexpr int width = full_width<T>;
  T* tile = reinterpret_cast<T*>(simt::dynamic_shared<uint4>());
  const int first_row = blockIdx.x * tiles.rows_each, end_row = min(first_row + tiles.rows_each, tiles.rows);
  const auto input_row = [&](int row, int tap) {
    const auto [map, p] = tiles.by_height.divide(row);
    return map * pool.H.h + min(max(p * pool.stride.h - pool.pad.h + tap, 0), pool.H.h);
  };
  const int first = input_row(first_row, 0) * pool.H.w / width * width;
  const int end = input_row(end_row - 1, pool.R.h) * pool.H.w;
  simt::wait_for_previous_kernel();

  // Copy the rows in. Only the tensor's very end can be a part vector.
  for (int i = first + threadIdx.x * width; i < end; i += threads_per_block * width) {
    if (i + width <= tiles.elements) {
      simt::copy_async_16(tile + (i - first), x + i);
    } else {
      for (int last = i; last < end; ++last) tile[last - first] = x[last];
    }
  }
  simt::commit_copies();
  simt::wait_for_copies<0>();
  __syncthreads();  // The tile has arrived.

  // A thread for each output.
  for (int i = first_row * pool.P.w + threadIdx.x; i < end_row * pool.P.w; i += threads_per_block) {
    const auto [row, column] = tiles.by_width.divide(i);
    const auto [map, p] = tiles.by_height.divide(row);
    const int origin = map * pool.H.h * pool.H.w - first;
    const auto load = [&](Point h) { return Vector<T, 1>::load(tile + (origin + h.h * pool.H.w + h.w)); };
    blend.store(y + i, pool_window<T, 4, 4>(pool, {0, p, column}, load));
  }
}
// [kernel]

/// The most output rows whose tile is sure to fit, allowing for a part vector at either end.
std::int64_t rows_that_fit(const PoolingForward& p) {
  const Pooling& pool = p.pool;
  const std::int64_t input_rows = (tuning::pooling_tile_bytes - 32) / size_of(p.x.type) / pool.H.w;
  const std::int64_t to_next_plane = pool.H.h - (pool.P.h - std::int64_t{1}) * pool.stride.h + pool.pad.h;
  return input_rows < pool.R.h ? 0 : (input_rows - pool.R.h) / std::max<std::int64_t>(pool.stride.h, to_next_plane) + 1;
}

Support applies(const PoolingForward& p, const Context&) {
  if (const Support support = small_types_and_offsets({p.x, p.y}); support.reason_to_decline) return support;
  if (p.pool.stride.w < tuning::shortest_tiled_pooling_stride)
    return decline("with a stride below 4, the L1 cache does as well");
  if (p.x.shape.rank > 4 || !is_packed(p.x, CUDNN_TENSOR_NCHW) || !is_packed(p.y, CUDNN_TENSOR_NCHW) ||
      !is_aligned(p.x.data, 16)) {
    return decline("the images are not two-dimensional, packed NCHW and aligned");
  }
  return rows_that_fit(p) > 0 ? window_is_short(p.pool) : decline("a tile is too large for shared memory");
}

void run(const PoolingForward& p, const Context& context) {
  const Pooling& pool = p.pool;
  // A few outputs past a whole number for each thread would keep the block waiting for one warp.
  const std::int64_t most = rows_that_fit(p), rounds = most * pool.P.w / threads_per_block;
  const std::int64_t rows = rounds > 0 ? std::max<std::int64_t>(rounds * threads_per_block / pool.P.w, 1) : most;
  const RowTiles tiles{pool.N * pool.C * pool.P.h, static_cast<int>(rows), pool.P.h, pool.P.w,
                       static_cast<int>(p.x.elements())};
  with_small_type(p.x.type, [&]<class T>() {
    simt::launch_dependent(pooling_row_tiles_kernel<T>, simt::divide_up(tiles.rows, tiles.rows_each), threads_per_block,
                           tuning::pooling_tile_bytes, context.stream, pool, tiles, static_cast<const T*>(p.x.data),
                           static_cast<T*>(p.y.data), VectorBlend(p.blend));
  });
}

}  // namespace

Rungs pooling_row_tiles_rungs() {
  return {make_rung<PoolingForward>({"bands", "row tiles: a block copies its windows' rows to shared memory"}, applies,
                                    run)};
}

}  // namespace tierdnn::tier2
