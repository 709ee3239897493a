/// @file
/// Which of attention's probabilities dropout keeps. It depends on nothing but the seed, the offset and the position,
/// so all tiers and both passes agree, whatever their tiles.
#pragma once

#include "api/contract/philox.hpp"

namespace tierdnn::math {

// [draw]
struct AttentionDropout {
  /// A probability is kept if its 15 random bits, as a number, reach this.
  static constexpr unsigned threshold_for(double share) { return (static_cast<unsigned>(share * 0x10000) + 1) / 2; }

  /// One call of Philox serves eight scores of a 16 x 16 tile: those that one lane holds of an `mma.sync`'s A.
  /// Word i has row lane / 4 + i % 2 * 8, and in its halves the columns lane % 4 * 2 + i / 2 * 8 and the next.
  /// `matrix` is b * H + h. Seven rounds are the fewest that pass the statistical tests of Philox's authors.
  R123_CUDA_DEVICE philox4x32_ctr_t draw(unsigned matrix, unsigned tile_row, unsigned tile_column,
                                         unsigned lane) const {
    const auto low = [](std::uint64_t word) { return static_cast<std::uint32_t>(word); };
    return philox4x32_R(7, {{tile_column * 32 + lane, tile_row, matrix, low(offset)}},
                        {{low(seed), low(seed >> 32) ^ low(offset >> 32)}});
  }

  R123_CUDA_DEVICE bool keeps(unsigned matrix, unsigned query, unsigned key) const {
    const philox4x32_ctr_t random = draw(matrix, query / 16, key / 16, query % 8 * 4 + key % 8 / 2);
    return (random.v[key % 16 / 8 * 2 + query % 16 / 8] >> key % 2 * 16 & 0x7FFF) >= threshold;
  }

  std::uint64_t seed, offset;
  unsigned threshold;
};
// [draw]

}  // namespace tierdnn::math
