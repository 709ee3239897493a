/// @file
/// Matmul's rungs `vector_loads`, `double_buffered` and `mma_sync`: three GEMM kernels, with one loader.
#include "tier2_optimized_cuda/gemm/3_vector_loads.cuh"
#include "tier2_optimized_cuda/gemm/4_double_buffered.cuh"
#include "tier2_optimized_cuda/gemm/5_mma_sync.cuh"
#include "tier2_optimized_cuda/gemm/tensor_cores.cuh"
#include "tier2_optimized_cuda/matmul/dense_loader.cuh"

namespace tierdnn::tier2::matmul {
namespace {

void launch_vector_loads(const DenseGemm& p, const Context& context) {
  with_loader<float>(p, [&]<class Loader>() { gemm::vector_loads::launch<Loader>(p, p.tiles, context.stream); });
}

void launch_double_buffered(const DenseGemm& p, const Context& context) {
  with_loader<float>(p, [&]<class Loader>() { gemm::double_buffered::launch<Loader>(p, p.tiles, context.stream); });
}

void launch_mma_sync(const DenseGemm& p, const Context& context) {
  with_small_type(p.type, [&]<class T>() {
    with_loader<T>(p, [&]<class Loader>() { gemm::mma_sync::launch<Loader>(p, p.tiles, context.stream); });
  });
}

MainLoop estimated(decltype(MainLoop::launch) launch, tuning::Arithmetic arithmetic, const Matmul& p,
                   const Context& context, bool split_k) {
  const int splits = split_k ? splits_for(p, cp_async_tile, context) : 1;
  const int k_tiles = simt::divide_up(k_tiles_of(p), splits);
  const double blocks = splits * tiles_of(p, cp_async_tile);
  return {launch, cp_async_tile, true, splits,
          tuning::double_buffered(context.device, arithmetic, blocks, k_tiles, k_tiles, bytes_of(p))};
}

Support applies_in_float(const Matmul& p, const Context&) {
  if (p.a.type != CUDNN_DATA_FLOAT) return decline("it takes only float");
  return first_objection({can_load_vectors(p), sum_is_short(p.K())});
}

Support mma_sync_applies(const Matmul& p, const Context& context) {
  return first_objection(
      {gemm::may_use_mma_sync(p.math, context), can_load_vectors(p), sum_is_short(p.K(), longest_coarse_sum)});
}

void schedule_vector_loads(const Matmul& p, Schedule& schedule) {
  schedule_whole(p, {launch_vector_loads, cp_async_tile, true, 1, Schedule::no_estimate}, schedule);
}

}  // namespace

MainLoop double_buffered_loop(const Matmul& p, const Context& context, bool split_k) {
  return estimated(launch_double_buffered, tuning::Arithmetic::fma, p, context, split_k);
}

MainLoop mma_sync_loop(const Matmul& p, const Context& context, bool split_k) {
  return estimated(launch_mma_sync, tuning::Arithmetic::mma_sync, p, context, split_k);
}

Rungs cp_async_rungs() {
  return {make_rung<Matmul>({"mma_sync", "a warp multiplies fragments on tensor cores", 0, true}, mma_sync_applies,
                            schedule_unsplit<mma_sync_loop>),
          make_rung<Matmul>({"double_buffered", "the next tiles travel while these are multiplied"}, applies_in_float,
                            schedule_unsplit<double_buffered_loop>),
          make_rung<Matmul>({"vector_loads", "cp.async and reads of shared memory move 16 bytes each"},
                            applies_in_float, schedule_vector_loads)};
}

}  // namespace tierdnn::tier2::matmul
