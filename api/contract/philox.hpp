/// @file
/// Dropout's random bits, for all three tiers: they could not agree on a mask otherwise.
///
/// Philox is a keyed scramble of a counter. Any thread can compute any part of the series, with no state to hand on.
#pragma once

#ifdef __CUDACC__
#define R123_CUDA_DEVICE __host__ __device__
#endif
#define R123_USE_SSE 0  // Its headers are slow to compile, and Philox does not need them.
#include <Random123/philox.h>

#include "api/contract/problems/dropout.hpp"

namespace tierdnn::math {

// [draw]
/// One byte of the mask that `state` stands at. Philox gives 128 bits, which is 16 for each of eight elements.
R123_CUDA_DEVICE inline std::uint8_t draw_mask_byte(DropoutState state, std::uint64_t byte, unsigned threshold) {
  const auto low = [](std::uint64_t word) { return static_cast<std::uint32_t>(word); };
  const philox4x32_ctr_t counter{{low(byte), low(byte >> 32), low(state.calls), low(state.calls >> 32)}};
  const philox4x32_key_t key{{low(state.seed), low(state.seed >> 32)}};
  const philox4x32_ctr_t random = philox4x32(counter, key);

  unsigned kept = 0;
  for (int bit = 0; bit < 8; ++bit) {
    if ((random.v[bit / 2] >> (bit % 2 * 16) & 0xFFFF) >= threshold) kept |= 1U << bit;
  }
  return static_cast<std::uint8_t>(kept);
}
// [draw]

}  // namespace tierdnn::math
