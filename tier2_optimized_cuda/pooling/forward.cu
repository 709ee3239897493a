/// @file
/// Pooling's forward pass on bundles of channels. bundle.cuh makes the argument.
#include "tier2_optimized_cuda/pooling/pool_window.cuh"

namespace tierdnn::tier2 {
namespace {

// [kernel]
/// A patch is `Side` cells square.
template <class View, int Side>
__global__ void __launch_bounds__(bundle_threads) pooling_kernel(Pooling pool, Cells cells, View x, View y) {
  const int i = begin_thread();
  if (i >= cells.count()) return;
  const Cell cell = cells[i];
  const auto load = [&](Point h) { return x.load(cell, h); };
  y.store(cell, cell.at, pool_window<typename View::Element, Side, Side>(pool, cell.at, load));
}
// [kernel]

Support applies(const PoolingForward& p, const Context&) {
  return first_objection({small_types_and_offsets({p.x, p.y}), window_is_short(p.pool)});
}

void run(const PoolingForward& p, const Context& context) {
  with_view({p.x, p.y}, [&]<class View>() {
    const Cells cells(p.x, p.pool.P, View::width);
    const auto kernel = std::max(p.pool.R.h, p.pool.R.w) <= 2 ? pooling_kernel<View, 2> : pooling_kernel<View, 3>;
    launch_threads(cells.count(), context.stream, kernel, p.pool, cells, View(p.x), View(p.y, p.blend));
  });
}

}  // namespace

Rungs pooling_forward_rungs() { return {make_rung<PoolingForward>(bundle_info, applies, run)}; }

}  // namespace tierdnn::tier2
