/// @file
/// A team is the threads that share a row: part of a warp, a warp, or several. A block's x runs through a team, and
/// its y from team to team.
#pragma once

#include <bit>
#include <functional>

#include "tier2_optimized_cuda/common/rounding.hpp"
#include "tier2_optimized_cuda/common/warp_reduce.cuh"

namespace tierdnn::tier2 {

inline constexpr int largest_team = 1024, team_warps = largest_team / simt::warp_size;

/// The smallest team with so many threads: a power of two up to a warp, and whole warps from there on.
inline int team_of(int threads) {
  return threads < simt::warp_size ? static_cast<int>(std::bit_ceil<unsigned>(threads))
                                   : round_up(threads, simt::warp_size);
}

/// As many teams as fit in `threads`, and at least one.
inline dim3 block_of_teams(int team, int threads) {
  return {static_cast<unsigned>(team), static_cast<unsigned>(std::max(threads / team, 1))};
}

// [sum]
/// Gives each thread its team's sum. The whole block must call it, and two calls in a row need different `of_warp`.
template <class Value>
__device__ Value team_sum(Value value, Value (&of_warp)[team_warps]) {
  const int team = blockDim.x, warps = team / simt::warp_size;
#pragma unroll
  for (int distance = 1; distance < simt::warp_size; distance *= 2) {
    const Value other = shuffle_xor(value, distance);
    if (distance < team) value = value + other;
  }
  if (warps <= 1) return value;

  Value* ours = of_warp + threadIdx.y * warps;
  if (threadIdx.x % simt::warp_size == 0) ours[threadIdx.x / simt::warp_size] = value;
  __syncthreads();  // Every warp's sum is there.
  const int lanes = 1 << (32 - __clz(warps - 1)), warp = threadIdx.x & (lanes - 1);
  return warp_reduce(warp < warps ? ours[warp] : Value{}, std::plus{}, 1, lanes);
}
// [sum]

}  // namespace tierdnn::tier2
