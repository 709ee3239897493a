/// @file
/// Reducing within a warp, from register to register.
#pragma once

#include <cstring>

#include "simt/kernel.cuh"

namespace tierdnn::tier2 {

/// The value of the lane whose number differs from this one's by `distance`, a power of two. A shuffle moves one word.
template <class Value>
__device__ Value shuffle_xor(Value value, int distance) {
  int words[sizeof(Value) / sizeof(int)];
  memcpy(words, &value, sizeof words);
  for (int& word : words) word = __shfl_xor_sync(simt::all_lanes, word, distance);
  memcpy(static_cast<void*>(&value), words, sizeof words);
  return value;
}

// [warp]
/// A butterfly: lanes pair up at distances 1, 2, 4, 8 and 16, so that every lane ends with all 32 values combined.
/// A narrower range of distances reduces several sets of lanes side by side. All 32 lanes must call it.
template <class Value, class Combine>
__device__ Value warp_reduce(Value value, const Combine& combine, int first = 1, int end = simt::warp_size) {
  for (int distance = first; distance < end; distance *= 2) value = combine(value, shuffle_xor(value, distance));
  return value;
}
// [warp]

}  // namespace tierdnn::tier2
