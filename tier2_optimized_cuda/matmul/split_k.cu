/// @file
/// Matmul's rung `split_k`: the best main loop that may run, on several splits of K, and then GEMM's last kernel.
#include "tier2_optimized_cuda/gemm/tensor_cores.cuh"
#include "tier2_optimized_cuda/matmul/dense_gemm.cuh"
#include "tier2_optimized_cuda/matmul/splits.cuh"

namespace tierdnn::tier2::matmul {
namespace {

bool may_use_mma_sync(const Matmul& p, const Context& context) {
  return !gemm::may_use_mma_sync(p.math, context).reason_to_decline;
}

MainLoop best_loop(const Matmul& p, const Context& context) {
  const bool on_hopper = context.device.is_gpu && !gemm::may_use_wgmma(p.math, context).reason_to_decline;
  if (on_hopper) return warp_specialized_loop(p, context, true);
  return (may_use_mma_sync(p, context) ? mma_sync_loop : double_buffered_loop)(p, context, true);
}

// [schedule]
void schedule_split_k(const Matmul& p, Schedule& schedule) {
  const MainLoop loop = best_loop(p, schedule.context);
  const Splits splits(p, loop.splits, schedule);
  schedule_main_loop(p, loop, splits.first, splits.entries, {}, schedule);
  splits.schedule_sum(p, schedule);
}
// [schedule]

Support applies(const Matmul& p, const Context& context) {
  if (const Support support = can_load_vectors(p); support.reason_to_decline) return support;
  if (p.a.type != CUDNN_DATA_FLOAT && !may_use_mma_sync(p, context)) return gemm::may_use_mma_sync(p.math, context);
  if (k_tiles_of(p) < 2) return decline("K is too short to split");
  const bool fits = Splits::most(p) > 0 && best_loop(p, context).splits <= Splits::most(p);
  return fits ? accept : decline("the splits would take more than 256 MiB");
}

}  // namespace

/// Enough to fill the GPU while each keeps a few steps, and enough that no sum drifts. None is empty.
int splits_for(const Matmul& p, gemm::TileShape shape, const Context& context) {
  const int k_tiles = k_tiles_of(p);
  const auto filling = static_cast<int>(context.device.multiprocessors * shape.blocks_per_sm / tiles_of(p, shape));
  const int wanted = std::max({std::min(filling, k_tiles / 4), simt::divide_up(p.K(), longest_float_sum), 2});
  return simt::divide_up(k_tiles, simt::divide_up(k_tiles, wanted));
}

Rungs split_k_rungs() {
  return {make_rung<Matmul>({"split_k", "blocks share out K, and a second kernel adds up their sums", 0, true}, applies,
                            schedule_split_k)};
}

}  // namespace tierdnn::tier2::matmul
