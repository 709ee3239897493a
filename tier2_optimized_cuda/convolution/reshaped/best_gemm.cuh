/// @file
/// For rungs that only reshape a problem, and leave it to the best implicit GEMM.
#pragma once

#include "tier2_optimized_cuda/convolution/common/solver.cuh"

namespace tierdnn::tier2 {

extern const Solver tap_reuse_solver, planar_solver, cluster_split_k_solver, hopper_solver, mma_sync_solver,
    register_tiles_solver;

/// Asks the rung that demands least of the GPU and the math type.
inline Support some_gemm_applies(const ConvProblem& problem, const Context& context) {
  const Solver& solver = problem.type == CUDNN_DATA_FLOAT ? register_tiles_solver : mma_sync_solver;
  return solver.applies(problem, context);
}

inline void schedule_best_gemm(const ConvProblem& problem, Schedule& schedule) {
  const Solver* best = nullptr;
  double least = 0;
  for (const Solver* solver : {&tap_reuse_solver, &planar_solver, &cluster_split_k_solver, &hopper_solver,
                               &mma_sync_solver, &register_tiles_solver}) {
    if (solver->applies(problem, schedule.context).reason_to_decline) continue;
    const double cost = solver->dry_run(problem, schedule.context, Schedule::Purpose::find_cost).cost;
    if (best != nullptr && cost >= least) continue;
    best = solver;
    least = cost;
  }
  best->schedule(problem, schedule);
}

}  // namespace tierdnn::tier2
