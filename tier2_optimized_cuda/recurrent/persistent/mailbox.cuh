/// @file
/// Handing numbers from block to block with no barrier: each 32-bit word is its own flag.
///
/// Every slot is written once. Beforehand it is blank, which is NaN with all bits set, and a reader loads until it
/// sees something else. A barrier would add a fence, a counter and a look at it, each a trip to the L2 cache.
#pragma once

#include <cstring>

#include "tier2_optimized_cuda/recurrent/persistent/own_cells.cuh"

namespace tierdnn::tier2::recurrent {

// [mailbox]
inline constexpr unsigned blank = ~0U;

/// NaN that looks blank is sent as another NaN.
template <class T>
__device__ void post(Pair<T>& slot, Pair<T> value) {
  unsigned words[sizeof value / 4];
  std::memcpy(words, &value, sizeof value);
  for (unsigned& word : words) word = word == blank ? blank / 2 : word;
  simt::store_coherent(&slot, words);
}

/// Whether any of 16 bytes has yet to arrive.
__device__ inline bool has_blank(uint4 piece) { return max(max(piece.x, piece.y), max(piece.z, piece.w)) == blank; }
// [mailbox]

template <class Piece>
__global__ void blank_kernel(std::int64_t count, Piece* pieces) {
  for (std::int64_t i = simt::global_thread_index(); i < count; i += simt::global_thread_count()) {
    pieces[i] = {blank, blank, blank, blank};
  }
}

}  // namespace tierdnn::tier2::recurrent
