/// @file
/// Division by a number that is known before the launch.
///
/// A GPU has no integer divider, so `n / d` costs some twenty instructions. With d's reciprocal worked out in fixed
/// point on the host, it costs a multiplication, an addition and a shift (Granlund and Montgomery's method).
#pragma once

#include <bit>
#include <cstdint>

#include "simt/kernel.cuh"

namespace tierdnn::tier2 {

class FastDivmod {
 public:
  struct Result {
    int quotient, remainder;
  };

  /// The reciprocal, scaled by 2^(32 + shift), needs 33 bits. We keep the low 32; adding n supplies the top one.
  FastDivmod(int value = 1)
      : value_(value),
        shift_(static_cast<int>(std::bit_width(static_cast<unsigned>(value - 1)))),
        reciprocal_(static_cast<unsigned>((std::uint64_t{1} << (32 + shift_)) / value + 1)) {}

  /// Exact for every n from 0 to 2^31 - 1.
  __device__ Result divide(int n) const {
    const auto quotient = static_cast<int>((__umulhi(n, reciprocal_) + n) >> shift_);
    return {quotient, n - quotient * value_};
  }

 private:
  int value_, shift_;
  unsigned reciprocal_;
};

}  // namespace tierdnn::tier2
