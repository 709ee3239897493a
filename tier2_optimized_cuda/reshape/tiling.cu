/// @file
/// Space to batch and back, on bundles of channels. bundle.cuh makes the argument.
#include "api/contract/problems/reshape.hpp"
#include "tier2_optimized_cuda/common/bundle.cuh"
#include "tier2_optimized_cuda/common/long_sums.hpp"
#include "tier2_optimized_cuda/common/window.cuh"

namespace tierdnn::tier2 {
namespace {

using tierdnn::Tiling;  // Not the convolutions'.

template <class View>
__global__ void __launch_bounds__(bundle_threads)
    space_to_batch_kernel(Tiling tiling, FastDivmod across, FastDivmod down, Cells cells, View images, View windows) {
  const int i = begin_thread();
  if (i >= cells.count()) return;
  const Cell cell = cells[i];
  const auto [rows, column] = across.divide(cell.n);
  const auto [n, row] = down.divide(rows);
  const Point h = Point{0, row, column} * tiling.stride + cell.at;
  windows.store(cell, cell.at,
                inside(h, tiling.H) ? images.load({n, cell.c, cell.channels}, h).unpack() : typename View::Values{});
}

// [gather]
template <class View>
__global__ void __launch_bounds__(bundle_threads)
    batch_to_space_kernel(Tiling tiling, Covering covering, Cells cells, View windows, View images) {
  const int i = begin_thread();
  if (i >= cells.count()) return;
  const Cell cell = cells[i];
  const auto load = [&](Point p) {
    const int window = (cell.n * tiling.count.h + p.h) * tiling.count.w + p.w;
    return windows.load({window, cell.c, cell.channels}, cell.at - p * tiling.stride);
  };
  typename View::Values sums{};
  for_each_cell<1>(covering({cell.at, cell.at + 1}), load,
                   [&](Point, const auto& loaded) { add_scaled(sums, 1, loaded.unpack()); });
  images.store(cell, cell.at, sums);
}
// [gather]

void run(const SpaceToBatch& p, const Context& context) {
  with_view({p.images, p.windows}, [&]<class View>() {
    const Cells cells(p.windows, p.tiling.R, View::width);
    launch_threads(cells.count(), context.stream, space_to_batch_kernel<View>, p.tiling, FastDivmod(p.tiling.count.w),
                   FastDivmod(p.tiling.count.h), cells, View(p.images), View(p.windows, p.blend));
  });
}

void run(const BatchToSpace& p, const Context& context) {
  with_view({p.images, p.windows}, [&]<class View>() {
    const Cells cells(p.images, p.tiling.H, View::width);
    launch_threads(cells.count(), context.stream, batch_to_space_kernel<View>, p.tiling,
                   Covering(p.tiling.R, {}, p.tiling.stride, p.tiling.count), cells, View(p.windows),
                   View(p.images, p.blend));
  });
}

Support applies(const SpaceToBatch& p, const Context&) { return small_types_and_offsets({p.images, p.windows}); }

Support applies(const BatchToSpace& p, const Context&) {
  const double windows = most_covering(p.tiling.R, p.tiling.stride, p.tiling.count);
  return first_objection({small_types_and_offsets({p.images, p.windows}), sum_is_short(windows)});
}

template <class Problem>
Rung rung() {
  return make_rung<Problem>(bundle_info, applies, run);
}

}  // namespace

Rungs tiling_rungs() { return {rung<SpaceToBatch>(), rung<BatchToSpace>()}; }

}  // namespace tierdnn::tier2
