/// @file
/// How a block's groups lie in global memory and in shared memory, for the kernel of staged.cuh. Runs on the host.
#pragma once

#include "tier2_optimized_cuda/common/team_plan.hpp"

namespace tierdnn::tier2 {

/// A block's groups and its threads. They move their tile in *lines* of as many elements.
inline constexpr int staged_groups = 128;

struct StagedShape {
  int groups, terms;
  bool columns;          ///< If so, a line is one term of every group. Otherwise lines follow on, as the rows do.
  Offsets line_strides;  ///< In global memory.
  int padding;           ///< The unused elements after each row in shared memory.
  int number_step;       ///< From one term to the next, in `TeamWork::numbers`.
};

struct StagedPlan : StagedShape {
  StagedPlan(const TeamWork& work, const simt::DeviceProperties& device);

  Support support;  ///< The rest counts only if this accepts.
  Axes group_axes;
  bool whole_vectors;  ///< Whether each group is a row that starts on a vector.
  int tiles, shared_bytes = 0;
  double microseconds;  ///< On the scale of TeamPlan's.
};

}  // namespace tierdnn::tier2
