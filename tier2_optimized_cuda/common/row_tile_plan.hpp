/// @file
/// How a tile of short rows lies in global memory and in shared memory. This part runs on the host.
#pragma once

#include "tier2_optimized_cuda/common/row_problem.hpp"

namespace tierdnn::tier2 {

inline constexpr RungInfo thread_per_row_info{"staged", "a thread per short row, through a tile in shared memory"};

/// A tile's rows, and so a block's threads. They move the tile in *lines* of as many elements.
inline constexpr int rows_per_tile = 128;

struct RowTileShape {
  int rows, length;
  bool column_major;     ///< If so, a line is one element of every row. Otherwise lines follow on, as the rows do.
  Offsets line_strides;  ///< In global memory.
  int padding;           ///< The unused elements after each row in shared memory.
};

struct RowTilePlan : RowTileShape {
  /// Outputs are rounded on their way into the tile, so a problem that `blends` them would round twice.
  RowTilePlan(const RowProblem& problem, bool blends, const simt::DeviceProperties& device);

  Support support;             ///< The rest counts only if this accepts.
  bool whole_vectors = false;  ///< Whether each row is contiguous, and starts on a vector.
  int tiles = 0, shared_bytes = 0;
  double microseconds = 0;
};

}  // namespace tierdnn::tier2
