/// @file
/// Online softmax (Milakov and Gimelshein), by a warp for each row. Builds on warp_per_row.cu.
///
/// @par Bottleneck
/// The sum needs the maximum, so the row is read once for each.
/// @par Idea
/// It needs only the maximum so far. When that rises from m to m', every term e^(x - m) of the sum should have been
/// e^(x - m'), and one multiplication by e^(m - m') corrects them all. Two lanes' sums combine in the same way.
/// @par Applies when
/// It is the forward pass that subtracts the maximum, which cuDNN calls accurate, on packed rows of floats. Past 2^18
/// of them, a lane's sum would drift.
/// @par Numerics and ceiling
/// Deterministic. The row is read twice, and an element costs one more exponential.
#include "tier2_optimized_cuda/common/warp_reduce.cuh"
#include "tier2_optimized_cuda/softmax/rows.hpp"

namespace tierdnn::tier2 {
namespace {

// [kernel]
constexpr int rows_per_block = 4;

/// What is known of some scores: their maximum, and the sum of e^(x - max).
struct Partial {
  float max, sum;
};

__device__ Partial combine(Partial a, Partial b) {
  const float max = fmaxf(a.max, b.max);
  return {max, a.sum * expf(a.max - max) + b.sum * expf(b.max - max)};
}

__global__ void softmax_online_kernel(int rows, int length, const float* x, float* y, Blend blend) {
  const int row = blockIdx.x * rows_per_block + threadIdx.y, lane = threadIdx.x;
  if (row >= rows) return;  // A whole warp leaves, so no shuffle misses a lane.
  x += row * length;
  y += row * length;

  // First pass: the maximum and the sum. The maximum starts finite, since -inf minus -inf would be NaN.
  Partial mine{lowest<float>, 0};
  for (int i = lane; i < length; i += 32) mine = combine(mine, {x[i], 1});
  const auto [max, sum] = warp_reduce(mine, [](Partial a, Partial b) { return combine(a, b); });

  // Second pass: the outputs. `blend` stores alpha times the value, plus beta times the old y.
  const float scale = sum == 0 ? 0 : 1 / sum;  // Scores that are all -inf give 0, not 0 / 0.
  for (int i = lane; i < length; i += 32) blend.store(y[i], expf(x[i] - max) * scale);
}
// [kernel]

Support applies(const SoftmaxForward& p, const Context&) { return is_textbook_softmax(p, 32); }

void run(const SoftmaxForward& p, const Context& context) {
  const auto rows = static_cast<int>(p.planes.N * p.planes.S), length = static_cast<int>(p.planes.C);
  simt::launch(softmax_online_kernel, simt::divide_up(rows, rows_per_block), dim3(32, rows_per_block), 0,
               context.stream, rows, length, static_cast<const float*>(p.x.data), static_cast<float*>(p.y.data),
               p.blend);
}

}  // namespace

Rungs softmax_online_rungs() {
  return {make_rung<SoftmaxForward>({"online", "online softmax: the maximum and the sum in one pass"}, applies, run)};
}

}  // namespace tierdnn::tier2
