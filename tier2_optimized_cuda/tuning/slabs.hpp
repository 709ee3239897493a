/// @file
/// How the kernel in reduction/general/slabs.cuh shares out a matrix, and what that costs. The constants are an H100's.
#pragma once

#include "tier2_optimized_cuda/common/slab_plan.hpp"

namespace tierdnn::tier2::tuning {

inline constexpr int most_slab_threads = 512;

/// The steps whose copies a thread has in flight.
constexpr int slab_steps_ahead(int inputs) { return 12 / inputs; }

/// Whether a block with so many `vectors`, of which it has `room` for some, tells the L2 cache of each one's last use.
/// A column-major slab gains even if it fits, but loses if it is far larger. Set by `batch_norm ... layout=nhwc`.
constexpr bool slab_makes_room(bool column_major, int vectors, int room) {
  return column_major ? vectors <= 4 * room : vectors > room;
}

/// Completes a plan that so far describes only its matrix, in the way with the lowest estimate.
SlabPlan choose_slabs(const SlabPlan& matrix, const simt::DeviceProperties& device);

}  // namespace tierdnn::tier2::tuning
