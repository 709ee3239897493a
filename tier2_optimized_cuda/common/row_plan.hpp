/// @file
/// Sharing out a matrix's rows among threads and blocks. This part runs on the host, and row_thread.cuh follows it.
#pragma once

#include "tier2_optimized_cuda/common/row_problem.hpp"

namespace tierdnn::tier2 {

enum class RowStrategy {
  one_block,   ///< A row stays within one block. To write its outputs, the block reads it again.
  cached,      ///< The same, but the block keeps as much of it as fits in shared memory.
  two_pass,    ///< Several blocks share a row. Their partial results wait in scratch memory for a second launch.
  elementwise  ///< Nothing is reduced, so a row may be cut anywhere.
};

constexpr RungInfo info_of(RowStrategy strategy) {
  switch (strategy) {
    case RowStrategy::one_block: return {"team", "a warp or a block per row, sized to fit it, with vectorised loads"};
    case RowStrategy::cached: return {"on_chip", "the row is cached in shared memory between the two passes"};
    case RowStrategy::two_pass: return {"split", "a multi-block, two-pass reduction, combined in a fixed order"};
    default: return {"vectors", "vectorised elementwise, with each channel's factors in registers"};
  }
}

struct RowShape {
  int rows, length;     ///< The matrix's size, in elements.
  bool column_major;    ///< Whether memory runs across the rows, and not along each.
  int rows_per_thread;  ///< 1, unless a vector runs across the rows.
  int threads_per_row;  ///< Within one block. A power of two,
  int rows_of_threads;  ///< as is this, which times that is the block's size.
  int blocks_per_row;
  int steps;         ///< The vectors that a thread reads from each input,
  int cached_steps;  ///< and how many of those it keeps in shared memory.
};

struct RowPlan : RowShape {
  RowPlan(const RowProblem& problem, RowStrategy strategy, const simt::DeviceProperties& device);

  Support support;  ///< The rest counts only if this accepts.
  cudnnDataType_t type;
  int width = 1;       ///< The elements of a vector.
  int row_blocks = 0;  ///< The blocks that it takes to cover the rows.
  int shared_bytes = 0;
  std::size_t partial_bytes = 0;  ///< For a state from each block of each row.
  double microseconds = 0;
};

}  // namespace tierdnn::tier2
