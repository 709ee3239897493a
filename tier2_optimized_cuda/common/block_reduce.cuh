/// @file
/// Reducing within a block: shuffles in each warp, and one trip through shared memory.
#pragma once

#include "tier2_optimized_cuda/common/warp_reduce.cuh"

namespace tierdnn::tier2 {

// [block]
/// Every one of the block's `Threads` threads must call it, once, and gets the same result.
template <int Threads, class Value, class Combine>
__device__ Value block_reduce(Value value, const Combine& combine) {
  constexpr int warps = Threads / simt::warp_size;
  __shared__ Value of_warp[warps];
  value = warp_reduce(value, combine);
  if (threadIdx.x % simt::warp_size == 0) of_warp[threadIdx.x / simt::warp_size] = value;
  __syncthreads();  // Every warp's result is there.

  value = of_warp[0];
  for (int warp = 1; warp < warps; ++warp) value = combine(value, of_warp[warp]);
  return value;
}
// [block]

}  // namespace tierdnn::tier2
