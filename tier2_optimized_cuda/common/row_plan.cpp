#include "tier2_optimized_cuda/common/row_plan.hpp"

#include <algorithm>

#include "tier2_optimized_cuda/common/long_sums.hpp"
#include "tier2_optimized_cuda/tuning/reduction.hpp"

namespace tierdnn::tier2 {
namespace {

using simt::divide_up;

/// 16 bytes' worth if every tensor can be cut into aligned vectors along the first of the `inner` axes, or else 1.
/// Doubles, and rows that lie along more than two axes, are too rare to have kernels with vectors.
int vector_width(const RowProblem& problem, Axes inner, const Axes& outer) {
  if (problem.type() == CUDNN_DATA_DOUBLE || problem.element_axes.size() > 2) return 1;
  const int width = 16 / size_of(problem.type());
  inner.insert(inner.end(), outer.begin(), outer.end());
  for (int k = 0; k < problem.work.inputs + problem.work.outputs; ++k) {
    if (!holds_vectors(problem.tensors[k], k, inner, width)) return 1;
  }
  return width;
}

/// As many blocks as run at once, so that the second launch finds the end of each one's share still in the L2 cache.
int blocks_for_two_passes(const RowPlan& plan, const RowWork& work, int vectors_per_row, int device_threads) {
  const int that_run = std::max(device_threads / (plan.threads_per_row * plan.rows_of_threads) / plan.row_blocks, 2);
  const int that_fit = tuning::partial_bytes_in_l2 / work.state_bytes / plan.rows;
  const int with_work = divide_up(vectors_per_row, plan.threads_per_row);
  const int for_short_sums = divide_up(plan.length, plan.threads_per_row * longest_float_sum);
  return std::max(std::min({that_run, that_fit, with_work}), for_short_sums);
}

}  // namespace

RowPlan::RowPlan(const RowProblem& problem, RowStrategy strategy, const simt::DeviceProperties& device)
    : RowShape{}, support(problem.support), type(problem.type()) {
  if (support.reason_to_decline) return;
  const RowWork& work = problem.work;
  const Axes &across = problem.row_axes, &along = problem.element_axes;

  // The vectors.
  rows = count_of(across);
  length = count_of(along);
  column_major = length == 1 || (rows > 1 && across[0].strides[0] < along[0].strides[0]);
  width = column_major ? vector_width(problem, across, along) : vector_width(problem, along, across);
  rows_per_thread = column_major ? width : 1;
  const int run = width / rows_per_thread;
  const tuning::MatrixOfVectors vectors{rows / rows_per_thread, length / run, width * size_of(type)};

  // The block. Each of its rows needs a thread to finalize it.
  const int resident = tuning::resident_threads(rows_per_thread, work.outputs);
  const int side_by_side = column_major ? tuning::threads_across_rows(vectors, strategy == RowStrategy::two_pass) : 1;
  threads_per_row = std::max(tuning::threads_per_row(work, vectors, side_by_side, resident, device), rows_per_thread);
  rows_of_threads = std::clamp(tuning::small_block / threads_per_row, side_by_side,
                               column_major ? simt::warp_size : tuning::small_block);
  const int threads = threads_per_row * rows_of_threads;

  // The grid.
  row_blocks = divide_up(vectors.rows, rows_of_threads);
  blocks_per_row = 1;
  if (strategy == RowStrategy::elementwise) {
    const int most_steps = tuning::elementwise_steps(vectors, column_major, device);
    blocks_per_row = std::min(divide_up(vectors.length, threads_per_row * most_steps), 65535);
  } else if (strategy == RowStrategy::two_pass) {
    blocks_per_row = blocks_for_two_passes(*this, work, vectors.length, resident * device.multiprocessors);
    partial_bytes = std::size_t{1} * rows * blocks_per_row * work.state_bytes;
  }
  steps = divide_up(vectors.length, threads_per_row * blocks_per_row);
  if (strategy != RowStrategy::elementwise) support = sum_is_short(1.0 * steps * run);

  // Shared memory.
  const int warps_per_row = divide_up(column_major ? threads : threads_per_row, simt::warp_size);
  shared_bytes = rows_of_threads * rows_per_thread * (warps_per_row * work.state_bytes + work.statistics_bytes);
  if (strategy == RowStrategy::cached) {
    constexpr int reserved_bytes = 1024;  // What CUDA takes for itself in each block.
    const int room = device.shared_bytes_per_block / resident * threads - shared_bytes - reserved_bytes;
    const int step_bytes = threads * work.reduced_inputs * vectors.bytes;
    cached_steps = tuning::steps_to_cache(steps, std::max(room, 0) / step_bytes);
    shared_bytes += cached_steps * step_bytes;
  }

  const double share_read_again = work.outputs > 0 ? 1 - 1.0 * cached_steps / steps : 0;
  const double passes = work.inputs + work.reduced_inputs * share_read_again + work.outputs;
  const double bytes = passes * size_of(type) + (width == 1 ? tuning::scalar_surcharge(work, type) : 0);
  microseconds = tuning::streaming_microseconds(bytes * rows * length, 1.0 * row_blocks * blocks_per_row, device);
  if (strategy == RowStrategy::two_pass) microseconds += tuning::second_pass_microseconds(work, rows_per_thread);
}

}  // namespace tierdnn::tier2
