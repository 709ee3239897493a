/// @file
/// When a rung may use tensor cores.
#pragma once

#include "api/contract/rung.hpp"
#include "api/contract/types.hpp"
#include "simt/mma.cuh"

namespace tierdnn::tier2::gemm {

inline Support may_use_tensor_cores(cudnnMathType_t math) {
  return math == CUDNN_FMA_MATH ? decline("the math type forbids tensor cores") : accept;
}

inline Support may_use_mma_sync(cudnnMathType_t math, const Context& context) {
  if (!simt::has_mma(context.device)) return decline("it needs a build for compute capability 8.0 or above");
  return may_use_tensor_cores(math);
}

/// The files that use wgmma are built for Hopper, whichever GPUs the rest is for. The emulator has it too.
inline Support may_use_wgmma(cudnnMathType_t math, const Context& context) {
  if (context.device.is_gpu && context.device.compute_capability != 90) return decline("it needs a Hopper GPU");
  return may_use_tensor_cores(math);
}

/// The emulator stands for an A100, so there a rung that uses wgmma runs only when it is asked for by name.
inline void keep_wgmma_for_hopper(Schedule& schedule) {
  if (!schedule.context.device.is_gpu) schedule.cost = Schedule::no_estimate;
}

}  // namespace tierdnn::tier2::gemm
