/// @file
/// Convolution's `cluster_split_k` rung: a small layer in one launch.
///
/// @par Bottleneck
/// With a batch of one, the hopper rung is a chain of short kernels: in TF32 a transposed copy, then the GEMM, and then
/// the sum of its splits. Each takes a few microseconds, however little it does.
/// @par Idea
/// Run gemm/10_cluster_split_k.cuh, with the loaders of hopper and planar. It adds up its own splits, and transposes a
/// float B in shared memory.
/// @par Applies when
/// As hopper, if the result has only a few tiles for each SM.
/// @par Numerics and ceiling
/// Those of hopper. What is left is one launch, one wait for memory, and each SM's share of the loads.
#include "tier2_optimized_cuda/convolution/common/repair.cuh"
#include "tier2_optimized_cuda/convolution/implicit_gemm/sm90/launch.cuh"

namespace tierdnn::tier2 {
namespace {
namespace small_layer {

void schedule_gemm(const ConvProblem& problem, Schedule& schedule) {
  const bool as_nchw = !hopper::is_planar(problem).reason_to_decline && problem.x.plane() >= 32;
  hopper::schedule_tma_gemm(without_skipped_pixels(problem), schedule, {.as_nchw = as_nchw, .in_clusters = true});
}

void schedule_pass(const ConvProblem& problem, Schedule& schedule) {
  (hopper::reads_next_group(problem) ? with_repair<schedule_gemm> : schedule_gemm)(problem, schedule);
}

Support applies(const ConvProblem& problem, const Context& context) {
  const Image& result = problem.result();
  if (1.0 * result.pixels() * result.C > 4.0 * 64 * 64 * context.device.multiprocessors) {
    return decline("the result has many tiles for each SM");
  }
  // A cluster can have four splits even on the emulator, and padding may double the steps.
  return first_objection(
      {hopper::fits_im2col(problem, context), sum_is_short(problem.gemm_k() / 2.0, problem.longest_sum())});
}

}  // namespace small_layer
}  // namespace

extern constexpr Solver cluster_split_k_solver{
    .applies = small_layer::applies, .schedule = small_layer::schedule_pass, .takes_depth = true};

Rungs cluster_split_k_rungs() {
  return rungs_for_all_passes(
      cluster_split_k_solver,
      {"cluster_split_k", "a small layer in one launch: a cluster adds up its own splits", 0, true},
      {CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_PRECOMP_GEMM});
}

}  // namespace tierdnn::tier2
