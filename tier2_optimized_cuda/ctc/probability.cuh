/// @file
/// A probability with an exponent of its own.
///
/// A path's probability soon underflows even a double. Its logarithm fits in a float, but reaches some thousands, and
/// then each addition errs by 1e-4. Here the large part is a whole number, whose additions are exact.
#pragma once

#include "api/contract/types.hpp"
#include "simt/approximate.cuh"

namespace tierdnn::tier2 {

// [probability]
/// `fraction` times 2 to the `exponent`.
struct alignas(8) Probability {
  __device__ static Probability zero() { return {0, -INFINITY}; }
  __device__ static Probability one() { return {1, 0}; }
  __device__ static Probability from_log2(float log2_p) {
    const float whole = rint(log2_p);
    return {simt::approximate_exp2(log2_p - fmax(whole, lowest<float>)), whole};
  }

  __device__ Probability operator*(Probability other) const {
    return {fraction * other.fraction, exponent + other.exponent};
  }

  __device__ Probability operator+(Probability other) const {
    const float gap = exponent - other.exponent;  // It is NaN between two zeros, and fmax drops that.
    const float scale = simt::approximate_exp2(fmax(-fabs(gap), -200.0F));
    return {gap > 0 ? fraction + other.fraction * scale : other.fraction + fraction * scale,
            fmax(exponent, other.exponent)};
  }

  /// Moves the fraction's own exponent over, which leaves it between 1 and 2. A multiplication does it, so NaN stays.
  __device__ Probability normalised() const {
    const int shift = (__float_as_int(fraction) >> 23 & 0xFF) - 127;
    return {fraction * __uint_as_float(static_cast<unsigned>(127 - shift) << 23), exponent + shift};
  }

  float fraction, exponent;
};
// [probability]

}  // namespace tierdnn::tier2
