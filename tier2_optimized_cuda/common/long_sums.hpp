/// @file
/// How many terms one float may add up in turn.
///
/// Each addition errs by up to 2^-24 of the sum so far. Terms that are alike all round the same way, so the error grows
/// with their number, and after 2^24 of them the sum stands still. A rung shares out a longer sum, or declines it.
#pragma once

#include "api/contract/rung.hpp"

namespace tierdnn::tier2 {

// [limit]
inline constexpr int longest_float_sum = 1 << 13;
/// For TF32 and 16-bit products, whose own rounding is far coarser.
inline constexpr int longest_coarse_sum = 1 << 15;

inline Support sum_is_short(double terms, int longest = longest_float_sum) {
  return terms <= longest ? accept : decline("a float sum of so many terms would drift");
}
// [limit]

}  // namespace tierdnn::tier2
