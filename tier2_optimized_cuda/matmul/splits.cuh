/// @file
/// The floats that the splits of K leave in the workspace, and the kernel that finishes them.
#pragma once

#include "api/contract/schedule.hpp"
#include "tier2_optimized_cuda/common/rounding.hpp"
#include "tier2_optimized_cuda/matmul/matrices.cuh"

namespace tierdnn::tier2::matmul {

/// Each split is a packed C, with its rows rounded up to four floats.
struct Splits {
  /// As many as fit in 256 MiB.
  static int most(const Matmul& p) {
    return static_cast<int>((64 << 20) / (1.0 * p.batches() * p.M() * round_up(p.N(), 4)));
  }

  Splits(const Matmul& p, int count, Schedule& schedule);

  /// Adds them up, and applies the problem's epilogue, whatever that is.
  void schedule_sum(const Matmul& p, Schedule& schedule) const;

  int count, entries;
  Tensor first;
};

}  // namespace tierdnn::tier2::matmul
