/// @file
/// Pooling's forward pass on channel vectors. channel_vector.cuh makes the argument.
#include "tier2_optimized_cuda/pooling/pool_window.cuh"

namespace tierdnn::tier2 {
namespace {

// [kernel]
/// A patch is `Side` pixels square.
template <class View, int Side>
__global__ void __launch_bounds__(threads_per_block)
    pooling_kernel(Pooling pool, ChannelVectors vectors, View x, View y) {
  simt::wait_for_previous_kernel();
  const int i = blockIdx.x * threads_per_block + threadIdx.x;
  if (i >= vectors.count()) return;
  const ChannelVector v = vectors[i];
  const auto load = [&](Point h) { return x.load(v, h); };
  y.store(v, v.at, pool_window<typename View::Element, Side, Side>(pool, v.at, load));
}
// [kernel]

Support applies(const PoolingForward& p, const Context&) {
  return first_objection({small_types_and_offsets({p.x, p.y}), window_is_short(p.pool)});
}

void run(const PoolingForward& p, const Context& context) {
  with_view({p.x, p.y}, [&]<class View>() {
    const ChannelVectors vectors(p.x, p.pool.P, View::width);
    const auto kernel = std::max(p.pool.R.h, p.pool.R.w) <= 2 ? pooling_kernel<View, 2> : pooling_kernel<View, 3>;
    launch_threads(vectors.count(), context.stream, kernel, p.pool, vectors, View(p.x), View(p.y, p.blend));
  });
}

}  // namespace

Rungs pooling_forward_rungs() { return {make_rung<PoolingForward>(channel_vector_info, applies, run)}; }

}  // namespace tierdnn::tier2
