/// @file
/// For rungs that only reshape a task, and leave its product to the best implicit GEMM.
#pragma once

#include "tier2_optimized_cuda/convolution/shared/steps.cuh"

namespace tierdnn::tier2 {

extern const Method hopper_method, mma_sync_method, register_tiles_method;

/// Asks the rung that demands least of the GPU and the math type.
inline Support some_product_applies(const Task& task, const Context& context) {
  return (task.type == CUDNN_DATA_FLOAT ? register_tiles_method : mma_sync_method).applies(task, context);
}

inline void convolve_by_best_product(const Task& task, Steps& steps) {
  const Method* best = nullptr;
  double least = 0;
  for (const Method* method : {&hopper_method, &mma_sync_method, &register_tiles_method}) {
    if (method->applies(task, steps.context).reason_to_decline) continue;
    const double cost = method->rehearse(task, steps.context, Steps::Purpose::find_cost).cost;
    if (best == nullptr || cost < least) best = method, least = cost;
  }
  best->convolve(task, steps);
}

}  // namespace tierdnn::tier2
