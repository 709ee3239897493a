/// @file
/// Convolution's `mma_sync` rung: the same loaders, on tensor cores.
///
/// @par Bottleneck
/// Most of the register_tiles rung's instructions are multiply-adds, so the float units have little more to give.
/// @par Idea
/// Keep fprop_loader.cuh and wgrad_loader.cuh, and run gemm/5_mma_sync.cuh with them.
/// @par Applies when
/// Half, bfloat16 or float with TF32 allowed; one group, or groups of whole tiles; compute capability 8.0.
/// Operands whose channels are not innermost are copied to the workspace.
/// @par Numerics and ceiling
/// Deterministic, with float accumulators. TF32 rounds both factors to 11 bits. Threads spend most of their
/// instructions on addresses, and on moving operands through registers.
#include "tier2_optimized_cuda/convolution/implicit_gemm/fprop_loader.cuh"
#include "tier2_optimized_cuda/convolution/implicit_gemm/wgrad_loader.cuh"
#include "tier2_optimized_cuda/gemm/5_mma_sync.cuh"
#include "tier2_optimized_cuda/gemm/tensor_cores.cuh"

namespace tierdnn::tier2 {
namespace {

Support applies(const ConvProblem& problem, const Context& context) {
  return first_objection({gemm::may_use_mma_sync(problem.conv.math, context), can_lower(problem)});
}

// [schedule]
void schedule_pass(const ConvProblem& problem, Schedule& schedule) {
  with_small_type(problem.type, [&]<class T>() {
    if (problem.pass == Pass::wgrad) {
      schedule_wgrad(problem, schedule, gemm::mma_sync::launch<WgradLoader<T>>, tuning::Arithmetic::mma_sync);
    } else {
      schedule_fprop(problem, schedule, gemm::mma_sync::launch<FpropLoader<T>>, tuning::Arithmetic::mma_sync);
    }
  });
}
// [schedule]

}  // namespace

extern constexpr Solver mma_sync_solver{.applies = applies, .schedule = schedule_pass, .takes_depth = true};

Rungs mma_sync_rungs() {
  return rungs_for_all_passes(mma_sync_solver,
                              {"mma_sync", "implicit GEMM on tensor cores, by mma.sync and ldmatrix", 0, true},
                              {CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_PRECOMP_GEMM});
}

}  // namespace tierdnn::tier2
