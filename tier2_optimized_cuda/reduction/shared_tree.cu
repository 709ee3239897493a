/// @file
/// A sum by a block for each row, with a tree in shared memory. Builds on tier 1.
///
/// @par Bottleneck
/// Tier 1 has one thread for each output, however long its row, and each lane of a warp reads a different row.
/// @par Idea
/// Addition may go in any order. So 256 threads each add up a share of the row, and then add their 256 sums in pairs:
/// 128 additions at once, then 64, and so on, for eight rounds.
/// @par Applies when
/// It is a sum or a mean of floats, over packed rows of up to 2^21 elements.
/// @par Numerics and ceiling
/// Deterministic. Every round costs a barrier and a trip through shared memory, with ever fewer threads at work.
#include "simt/kernel.cuh"
#include "tier2_optimized_cuda/reduction/packed_rows.hpp"

namespace tierdnn::tier2 {
namespace {

// [kernel]
constexpr int threads = 256;

__global__ void shared_tree_kernel(int length, float divisor, const float* a, float* c, Blend blend) {
  __shared__ float sums[threads];
  const float* row = a + blockIdx.x * length;

  // Each thread adds up every 256th element, so a warp's loads are neighbours.
  float sum = 0;
  for (int i = threadIdx.x; i < length; i += threads) sum += row[i];

  sums[threadIdx.x] = sum;
  // The lower half takes in the upper half. Busy threads stay together, so whole warps idle and no banks conflict.
  for (unsigned half = threads / 2; half > 0; half /= 2) {
    __syncthreads();  // The round before has been stored.
    if (threadIdx.x < half) sums[threadIdx.x] += sums[threadIdx.x + half];
  }
  if (threadIdx.x == 0) blend.store(c[blockIdx.x], sums[0] / divisor);
}
// [kernel]

Support applies(const ReduceTensor& p, const Context&) { return is_sum_of_packed_rows(p, threads); }

void run(const ReduceTensor& p, const Context& context) {
  const auto rows = static_cast<int>(p.reduction.outputs), length = static_cast<int>(p.reduction.terms);
  const auto divisor = static_cast<float>(p.reduction.op == CUDNN_REDUCE_TENSOR_AVG ? length : 1);
  simt::launch(shared_tree_kernel, rows, threads, 0, context.stream, length, divisor,
               static_cast<const float*>(p.a.data), static_cast<float*>(p.c.data), p.blend);
}

}  // namespace

Rungs shared_tree_rungs() {
  return {
      make_rung<ReduceTensor>({"shared_tree", "a block per row, which adds in a tree in shared memory"}, applies, run)};
}

}  // namespace tierdnn::tier2
