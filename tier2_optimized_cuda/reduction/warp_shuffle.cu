/// @file
/// A sum by a block for each row, with the tree in registers. Builds on shared_tree.cu.
///
/// @par Bottleneck
/// Each of the tree's eight rounds waits at a barrier, and loads and stores shared memory.
/// @par Idea
/// A warp's lanes can read each other's registers with a shuffle, which needs neither. Five shuffles add up a warp.
/// Only the eight warps' sums pass through shared memory, behind one barrier.
/// @par Applies when
/// It is a sum or a mean of floats, over packed rows of up to 2^21 elements.
/// @par Numerics and ceiling
/// Deterministic. A thread still loads 4 bytes at a time, and a short row leaves most of its block idle.
#include "simt/kernel.cuh"
#include "tier2_optimized_cuda/reduction/packed_rows.hpp"

namespace tierdnn::tier2 {
namespace {

// [kernel]
constexpr int threads = 256, warps = threads / 32;

__global__ void warp_shuffle_kernel(int length, float divisor, const float* a, float* c, Blend blend) {
  __shared__ float sums[warps];
  const float* row = a + blockIdx.x * length;

  // Each thread adds up every 256th element, so a warp's loads are neighbours.
  float sum = 0;
  for (int i = threadIdx.x; i < length; i += threads) sum += row[i];

  // Lane i takes in lane i + 16, then i + 8, and so on, until lane 0 has the warp's sum.
  for (int half = 16; half > 0; half /= 2) sum += __shfl_down_sync(simt::all_lanes, sum, half);
  if (threadIdx.x % 32 == 0) sums[threadIdx.x / 32] = sum;
  __syncthreads();  // Every warp's sum has been stored.

  // The first warp adds those up in the same way.
  if (threadIdx.x >= 32) return;
  sum = threadIdx.x < warps ? sums[threadIdx.x] : 0;
  for (int half = warps / 2; half > 0; half /= 2) sum += __shfl_down_sync(simt::all_lanes, sum, half);
  if (threadIdx.x == 0) blend.store(c[blockIdx.x], sum / divisor);
}
// [kernel]

Support applies(const ReduceTensor& p, const Context&) { return is_sum_of_packed_rows(p, threads); }

void run(const ReduceTensor& p, const Context& context) {
  const auto rows = static_cast<int>(p.reduction.outputs), length = static_cast<int>(p.reduction.terms);
  const auto divisor = static_cast<float>(p.reduction.op == CUDNN_REDUCE_TENSOR_AVG ? length : 1);
  simt::launch(warp_shuffle_kernel, rows, threads, 0, context.stream, length, divisor,
               static_cast<const float*>(p.a.data), static_cast<float*>(p.c.data), p.blend);
}

}  // namespace

Rungs warp_shuffle_rungs() {
  return {make_rung<ReduceTensor>({"warp_shuffle", "a block per row, whose warps add by shuffles"}, applies, run)};
}

}  // namespace tierdnn::tier2
