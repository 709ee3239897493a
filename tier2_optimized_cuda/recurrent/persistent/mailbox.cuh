/// @file
/// Handing numbers from block to block with no barrier: each number is its own flag.
///
/// Every slot is written once. Beforehand it is blank, which is a NaN with all bits set, and a reader loads until it
/// sees something else. A barrier would cost three trips to the L2 cache more: a fence, a counter and a look at it.
#pragma once

#include <cstring>

#include "api/contract/types.hpp"
#include "simt/cooperative.cuh"

namespace tierdnn::tier2::recurrent {

template <class Piece>
__global__ void blank_kernel(std::int64_t count, Piece* pieces) {
  for (std::int64_t i = simt::global_thread_index(); i < count; i += simt::global_thread_count()) {
    pieces[i] = {~0U, ~0U, ~0U, ~0U};
  }
}

// [mailbox]
/// A NaN that looks blank is sent as another NaN.
template <class T>
__device__ void post(T& slot, T value) {
  using Bits = std::conditional_t<sizeof(T) == 2, std::uint16_t, std::uint32_t>;
  constexpr Bits blank = std::numeric_limits<Bits>::max();
  Bits bits;
  std::memcpy(&bits, &value, sizeof bits);
  simt::store_coherent<Bits>(reinterpret_cast<Bits*>(&slot), bits == blank ? blank / 2 : bits);
}

/// Whether any number in 16 bytes has yet to arrive.
template <class T>
__device__ bool has_blank(uint4 piece) {
  if constexpr (sizeof(T) == 4) return max(max(piece.x, piece.y), max(piece.z, piece.w)) == ~0U;
  // Adding 1 clears a half's top bit only if all its bits were set.
  const auto wraps = [](unsigned pair) { return pair & ~(pair + 0x00010001); };
  return ((wraps(piece.x) | wraps(piece.y) | wraps(piece.z) | wraps(piece.w)) & 0x80008000) != 0;
}
// [mailbox]

}  // namespace tierdnn::tier2::recurrent
