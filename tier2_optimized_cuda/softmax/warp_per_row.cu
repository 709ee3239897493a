/// @file
/// Softmax by a warp for each row. Builds on tier 1.
///
/// @par Bottleneck
/// Tier 1 gives a row to one thread, so a warp's 32 loads lie in 32 different rows, and each fetches a 32-byte sector
/// to use 4 bytes of it.
/// @par Idea
/// The 32 lanes take neighbouring elements of one row. Each finds the maximum of its own, and five shuffles give every
/// lane the row's. The sum goes the same way.
/// @par Applies when
/// It is the forward pass that subtracts the maximum, which cuDNN calls accurate, on packed rows of floats. Past 2^18
/// of them, a lane's sum would drift.
/// @par Numerics and ceiling
/// Deterministic. The row is read three times.
#include "tier2_optimized_cuda/common/warp_reduce.cuh"
#include "tier2_optimized_cuda/softmax/rows.hpp"

namespace tierdnn::tier2 {
namespace {

// [kernel]
constexpr int rows_per_block = 4;

__global__ void softmax_warp_per_row_kernel(int rows, int length, const float* x, float* y, Blend blend) {
  const int row = blockIdx.x * rows_per_block + threadIdx.y, lane = threadIdx.x;
  if (row >= rows) return;  // A whole warp leaves, so no shuffle misses a lane.
  x += row * length;
  y += row * length;

  // First pass: the maximum. It starts finite, since -inf minus -inf would be NaN.
  float max = lowest<float>;
  for (int i = lane; i < length; i += 32) max = fmaxf(max, x[i]);
  max = warp_reduce(max, [](float a, float b) { return fmaxf(a, b); });

  // Second pass: the sum.
  float sum = 0;
  for (int i = lane; i < length; i += 32) sum += expf(x[i] - max);
  sum = warp_reduce(sum, [](float a, float b) { return a + b; });

  // Third pass: the outputs. `blend` stores alpha times the value, plus beta times the old y.
  const float scale = sum == 0 ? 0 : 1 / sum;  // Scores that are all -inf give 0, not 0 / 0.
  for (int i = lane; i < length; i += 32) blend.store(y[i], expf(x[i] - max) * scale);
}
// [kernel]

Support applies(const SoftmaxForward& p, const Context&) { return is_textbook_softmax(p, 32); }

void run(const SoftmaxForward& p, const Context& context) {
  const auto rows = static_cast<int>(p.planes.N * p.planes.S), length = static_cast<int>(p.planes.C);
  simt::launch(softmax_warp_per_row_kernel, simt::divide_up(rows, rows_per_block), dim3(32, rows_per_block), 0,
               context.stream, rows, length, static_cast<const float*>(p.x.data), static_cast<float*>(p.y.data),
               p.blend);
}

}  // namespace

// [record]
Rungs softmax_warp_per_row_rungs() {
  return {make_rung<SoftmaxForward>({"warp_per_row", "a warp per row, which reduces by shuffles"}, applies, run)};
}
// [record]

}  // namespace tierdnn::tier2
