/// @file
/// What the recurrent rungs cost on an H100, in microseconds. `tierdnn bench` on an `rnn` line times each rung, and the
/// time's growth with `steps=` is what one step costs.
#pragma once

#include <optional>

#include "api/contract/problems/recurrent.hpp"
#include "tier2_optimized_cuda/recurrent/persistent/tiling.hpp"

namespace tierdnn::tier2::tuning {

double input_gemm_microseconds(const Recurrent& net, const Sequences& batch);
double fused_gates_microseconds(const Recurrent& net, const Sequences& batch);
double persistent_microseconds(const Recurrent& net, const Sequences& batch, const recurrent::PersistentTiling& tiling);

/// The fastest tiling with at most one block for each SM, if R fits on the chip at all.
std::optional<recurrent::PersistentTiling> persistent_tiling(const Recurrent& net, int N, bool backward,
                                                             const simt::DeviceProperties& device);

}  // namespace tierdnn::tier2::tuning
