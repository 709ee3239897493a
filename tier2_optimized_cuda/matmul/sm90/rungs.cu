/// @file
/// Matmul's rungs `wgmma_tma` and `warp_specialized`: two GEMM kernels, with one loader.
#include "tier2_optimized_cuda/gemm/6_wgmma_tma.cuh"
#include "tier2_optimized_cuda/gemm/7_warp_specialized.cuh"
#include "tier2_optimized_cuda/gemm/tensor_cores.cuh"
#include "tier2_optimized_cuda/matmul/sm90/tma_loader.cuh"
#include "tier2_optimized_cuda/tuning/matmul.hpp"

namespace tierdnn::tier2::matmul {
namespace {

/// Calls `launch(loader)`.
template <int TileM, int TileN, int BlocksPerSm, class Launch>
void with_tma_loader(const DenseGemm& p, const Launch& launch) {
  with_small_type(p.type, [&]<class T>() {
    if constexpr (sizeof(T) == 2) {
      if (!p.b_is_k_major) return launch(TmaLoader<T, TileM, TileN, BlocksPerSm, true>(p));
    }
    launch(TmaLoader<T, TileM, TileN, BlocksPerSm, false>(p));
  });
}

/// wgmma cannot transpose TF32.
bool takes_n_major_b(const Matmul& p) { return size_of(p.a.type) == 2; }

void schedule_wgmma_tma(const Matmul& p, Schedule& schedule) {
  const auto launch = [](const DenseGemm& dense, const Context& context) {
    with_tma_loader<128, 128, 2>(dense, [&](const auto& loader) { gemm::wgmma_tma::launch(loader, context.stream); });
  };
  schedule_whole(p, {launch, {128, 128, 2}, takes_n_major_b(p), 1, Schedule::no_estimate}, schedule);
}

template <int TileM, int TileN, int BlocksPerSm>
MainLoop loop_with_tile(const Matmul& p, const Context& context, bool split_k) {
  const auto launch = [](const DenseGemm& dense, const Context& context) {
    with_tma_loader<TileM, TileN, BlocksPerSm>(
        dense, [&](const auto& loader) { gemm::warp_specialized::launch(loader, context); });
  };
  constexpr gemm::TileShape shape{TileM, TileN, BlocksPerSm};
  const int splits = split_k ? splits_for(p, shape, context) : 1;
  const tuning::GemmSize size{p.M(), p.N(), static_cast<int>(p.batches()) * splits,
                              1.0 * simt::divide_up(k_tiles_of(p), splits), split_k ? 4 : size_of(p.c.type)};
  const double cost =
      std::max(tuning::warp_specialized(context.device, shape, size), tuning::copy(context.device, bytes_of(p))) *
      tuning::outclassed;
  return {launch, shape, takes_n_major_b(p), splits, cost};
}

void schedule_warp_specialized(const Matmul& p, Schedule& schedule) {
  schedule_unsplit<warp_specialized_loop>(p, schedule);
  gemm::keep_wgmma_for_hopper(schedule);
}

Support applies(const Matmul& p, const Context& context) {
  return first_objection(
      {gemm::may_use_wgmma(p.math, context), can_load_vectors(p), sum_is_short(p.K(), longest_coarse_sum)});
}

}  // namespace

MainLoop warp_specialized_loop(const Matmul& p, const Context& context, bool split_k) {
  const MainLoop large = loop_with_tile<128, 256, 1>(p, context, split_k);
  const MainLoop small = loop_with_tile<64, 128, 2>(p, context, split_k);
  return small.cost < large.cost ? small : large;
}

Rungs sm90_rungs() {
  return {make_rung<Matmul>({"warp_specialized", "a producer warp keeps a ring of stages full for the others", 0, true},
                            applies, schedule_warp_specialized),
          make_rung<Matmul>({"wgmma_tma", "TMA loads whole tiles, and wgmma multiplies them where they lie", 0, true},
                            applies, schedule_wgmma_tma)};
}

}  // namespace tierdnn::tier2::matmul
