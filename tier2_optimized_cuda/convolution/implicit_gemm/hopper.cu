/// @file
/// Convolution's `hopper` rung: TMA does the im2col, and wgmma multiplies the tiles where they lie.
///
/// @par Bottleneck
/// The mma_sync rung's threads work out an address and test the padding for every 16 bytes, and its tiles are so small
/// that they wait for the L2 cache.
/// @par Idea
/// Run gemm/9_any_major.cuh. TMA has an im2col mode, in which it walks from window to window by itself and fills the
/// padding with zeros, so the loaders in sm90/ only name a tap and a channel.
/// @par Applies when
/// Half, bfloat16 or TF32, in up to three dimensions, on a GPU of compute capability 9.0 or the emulator. Groups are
/// whole vectors wide, and TMA can describe the windows. A source whose channels are not innermost is copied.
/// @par Numerics and ceiling
/// Deterministic, with float accumulators. Layers with few channels are limited by the L2 cache, from which every
/// pixel is fetched once for each tap.
#include "tier2_optimized_cuda/convolution/common/repair.cuh"
#include "tier2_optimized_cuda/convolution/implicit_gemm/sm90/launch.cuh"

namespace tierdnn::tier2 {
namespace {

void schedule_windows(const ConvProblem& problem, Schedule& schedule) {
  hopper::schedule_tma_gemm(without_skipped_pixels(problem), schedule, {});
}

void schedule_pass(const ConvProblem& problem, Schedule& schedule) {
  (hopper::reads_next_group(problem) ? with_repair<schedule_windows> : schedule_windows)(problem, schedule);
}

}  // namespace

extern constexpr Solver hopper_solver{.applies = hopper::fits_im2col, .schedule = schedule_pass, .takes_depth = true};

Rungs hopper_rungs() {
  return rungs_for_all_passes(
      hopper_solver, {"hopper", "warp-specialised implicit GEMM: TMA does im2col, and wgmma multiplies", 0, true},
      {CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_PRECOMP_GEMM});
}

}  // namespace tierdnn::tier2
