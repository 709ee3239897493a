/// @file
/// A flag-in-data exchange, which hands numbers from block to block with no barrier: each 32-bit word is its own flag.
///
/// Every slot is written once. Beforehand it holds a sentinel, which is NaN with all bits set, and a reader loads until
/// it sees something else. A barrier would add a fence, a counter and a look at it, each a trip to the L2 cache.
#pragma once

#include <cstring>

#include "tier2_optimized_cuda/recurrent/persistent/thread_units.cuh"

namespace tierdnn::tier2::recurrent {

// [flags]
inline constexpr unsigned sentinel = ~0U;

/// NaN that looks like the sentinel is sent as another NaN.
template <class T>
__device__ void publish(UnitPair<T>& slot, UnitPair<T> value) {
  unsigned words[sizeof value / 4];
  std::memcpy(words, &value, sizeof value);
  for (unsigned& word : words) word = word == sentinel ? sentinel / 2 : word;
  simt::store_coherent(&slot, words);
}

/// Whether any of 16 bytes has yet to arrive.
__device__ inline bool has_sentinel(uint4 piece) {
  return max(max(piece.x, piece.y), max(piece.z, piece.w)) == sentinel;
}
// [flags]

template <class Piece>
__global__ void rnn_sentinel_kernel(std::int64_t count, Piece* pieces) {
  for (std::int64_t i = simt::global_thread_index(); i < count; i += simt::global_thread_count()) {
    pieces[i] = {sentinel, sentinel, sentinel, sentinel};
  }
}

}  // namespace tierdnn::tier2::recurrent
