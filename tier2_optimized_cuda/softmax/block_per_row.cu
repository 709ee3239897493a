/// @file
/// Online softmax by a block for each row. Builds on online.cu, whose recurrence is now the leaf OnlineSoftmax.
///
/// @par Bottleneck
/// A warp walks a row of 50,000 scores in over 1,500 steps, and a few hundred such rows are too few warps to fill a
/// GPU.
/// @par Idea
/// Give a row eight warps. Each reduces by shuffles, and their eight results meet in shared memory.
/// @par Applies when
/// It is the forward pass, on packed rows of up to 2^21 floats.
/// @par Numerics and ceiling
/// Deterministic. A thread loads 4 bytes at a time, and a short row leaves most of its block idle.
#include "tier2_optimized_cuda/common/block_reduce.cuh"
#include "tier2_optimized_cuda/common/online_softmax.cuh"
#include "tier2_optimized_cuda/softmax/rows.hpp"

namespace tierdnn::tier2 {
namespace {

using State = OnlineSoftmax::State;

// [kernel]
constexpr int threads = 256;

__global__ void softmax_block_per_row_kernel(OnlineSoftmax softmax, int length, const float* x, float* y, Blend blend) {
  x += blockIdx.x * length;
  y += blockIdx.x * length;

  // First pass: the maximum and the sum, of a thread's own scores and then of the block's.
  State state = softmax.identity();
  for (int i = threadIdx.x; i < length; i += threads) softmax.reduce(state, std::array{x[i]});
  state = block_reduce<threads>(state, [&](State a, State b) { return softmax.combine(a, b); });

  // Second pass: the outputs.
  const OnlineSoftmax::Statistics row = softmax.finalize(state);
  for (int i = threadIdx.x; i < length; i += threads) blend.store(y[i], softmax.apply(row, x[i]));
}
// [kernel]

Support applies(const SoftmaxForward& p, const Context&) { return has_packed_rows(p, threads); }

void run(const SoftmaxForward& p, const Context& context) {
  const auto rows = static_cast<int>(p.planes.N * p.planes.S), length = static_cast<int>(p.planes.C);
  simt::launch(softmax_block_per_row_kernel, rows, threads, 0, context.stream, OnlineSoftmax(p.algorithm), length,
               static_cast<const float*>(p.x.data), static_cast<float*>(p.y.data), p.blend);
}

}  // namespace

Rungs softmax_block_per_row_rungs() {
  return {
      make_rung<SoftmaxForward>({"block_per_row", "a block per row, whose warps meet in shared memory"}, applies, run)};
}

}  // namespace tierdnn::tier2
