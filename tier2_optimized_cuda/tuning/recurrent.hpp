/// @file
/// What the recurrent rungs cost on an H100, in microseconds. `tierdnn bench` on an `rnn` line times each rung, and the
/// time's growth with `steps=` is what one step costs.
#pragma once

#include <optional>

#include "api/contract/problems/recurrent.hpp"
#include "tier2_optimized_cuda/recurrent/cluster/tiling.hpp"
#include "tier2_optimized_cuda/recurrent/one_block/tiling.hpp"
#include "tier2_optimized_cuda/recurrent/persistent/tiling.hpp"
#include "tier2_optimized_cuda/recurrent/wgmma_steps/tiling.hpp"

namespace tierdnn::tier2::tuning {

/// What a recurrence's time depends on. The work around it is the same for all rungs, and is left out.
struct RnnShape {
  template <class Problem>
  explicit RnnShape(const Problem& p)
      : net(p.net), steps(p.batch.steps), N(p.batch.N), backward(std::is_same_v<Problem, RecurrentBackwardData>) {}

  Recurrent net;
  int steps, N;
  bool backward;
};

/// The fastest of a rung's tilings.
template <class Tiling>
struct Fastest {
  Tiling tiling;
  double microseconds;
};

struct StepTilings {
  recurrent::StepTiling R, projection;
  double microseconds;
};

double input_gemm_microseconds(const RnnShape& shape);
double fused_gates_microseconds(const RnnShape& shape);
StepTilings step_tilings(const RnnShape& shape, const simt::DeviceProperties& device);

/// With at most one block for each SM, if R fits on the chip at all.
std::optional<Fastest<recurrent::PersistentTiling>> persistent_tiling(const RnnShape& shape,
                                                                      const simt::DeviceProperties& device);

/// If R fits in a cluster's registers.
std::optional<Fastest<recurrent::ClusterTiling>> cluster_tiling(const RnnShape& shape,
                                                                const simt::DeviceProperties& device);

/// With more, a block that multiplies by W at each step is slower than a GEMM and its trip through memory.
inline constexpr int most_inputs_per_unit = 4;

/// If R fits in one block's shared memory. The hidden size must be a multiple of `warp_units`.
std::optional<Fastest<recurrent::BlockTiling>> block_tiling(const RnnShape& shape,
                                                            const simt::DeviceProperties& device);

}  // namespace tierdnn::tier2::tuning
