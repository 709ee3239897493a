/// @file
/// Online softmax by a block for each row. Builds on online.cu.
///
/// @par Bottleneck
/// A warp walks a row of 50,000 scores in over 1,500 steps, and a few hundred such rows are too few warps to fill a
/// GPU.
/// @par Idea
/// Give a row eight warps. Each reduces by shuffles, and their eight results meet in shared memory.
/// @par Applies when
/// It is the forward pass that subtracts the maximum, which cuDNN calls accurate, on packed rows of floats. Past 2^21
/// of them, a thread's sum would drift.
/// @par Numerics and ceiling
/// Deterministic. A thread loads 4 bytes at a time, and a short row leaves most of its block idle.
#include "tier2_optimized_cuda/common/warp_reduce.cuh"
#include "tier2_optimized_cuda/softmax/rows.hpp"

namespace tierdnn::tier2 {
namespace {

// [kernel]
constexpr int threads = 256, warps = threads / 32;

/// What is known of some scores: their maximum, and the sum of e^(x - max).
struct Partial {
  float max, sum;
};

__device__ Partial combine(Partial a, Partial b) {
  const float max = fmaxf(a.max, b.max);
  return {max, a.sum * expf(a.max - max) + b.sum * expf(b.max - max)};
}

__global__ void softmax_block_per_row_kernel(int length, const float* x, float* y, Blend blend) {
  x += blockIdx.x * length;
  y += blockIdx.x * length;

  // First pass: the maximum and the sum. The maximum starts finite, since -inf minus -inf would be NaN.
  Partial mine{lowest<float>, 0};
  for (int i = threadIdx.x; i < length; i += threads) mine = combine(mine, {x[i], 1});
  mine = warp_reduce(mine, [](Partial a, Partial b) { return combine(a, b); });

  // Shuffles stop at a warp's edge, so the warps' results meet in shared memory. Every thread combines all eight.
  __shared__ Partial of_warp[warps];
  if (threadIdx.x % 32 == 0) of_warp[threadIdx.x / 32] = mine;
  __syncthreads();
  Partial row = of_warp[0];
  for (int warp = 1; warp < warps; ++warp) row = combine(row, of_warp[warp]);
  const auto [max, sum] = row;

  // Second pass: the outputs. `blend` stores alpha times the value, plus beta times the old y.
  const float scale = sum == 0 ? 0 : 1 / sum;  // Scores that are all -inf give 0, not 0 / 0.
  for (int i = threadIdx.x; i < length; i += threads) blend.store(y[i], expf(x[i] - max) * scale);
}
// [kernel]

Support applies(const SoftmaxForward& p, const Context&) { return is_textbook_softmax(p, threads); }

void run(const SoftmaxForward& p, const Context& context) {
  const auto rows = static_cast<int>(p.planes.N * p.planes.S), length = static_cast<int>(p.planes.C);
  simt::launch(softmax_block_per_row_kernel, rows, threads, 0, context.stream, length,
               static_cast<const float*>(p.x.data), static_cast<float*>(p.y.data), p.blend);
}

}  // namespace

Rungs softmax_block_per_row_rungs() {
  return {
      make_rung<SoftmaxForward>({"block_per_row", "a block per row, whose warps meet in shared memory"}, applies, run)};
}

}  // namespace tierdnn::tier2
