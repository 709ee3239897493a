/// @file
/// The two 16-bit floating-point types: CUDA's own under nvcc, and a software version everywhere else.
#pragma once

#ifdef __CUDACC__

#include <cuda_bf16.h>
#include <cuda_fp16.h>

namespace simt {
using Half = __half;
using BFloat16 = __nv_bfloat16;
}  // namespace simt

#else

#include <algorithm>
#include <bit>
#include <cstdint>

namespace simt {

/// A sign, `ExponentBits` of exponent, and the rest fraction. Mixed with other types, it becomes a float.
template <int ExponentBits>
class Float16 {
 public:
  Float16() = default;

  /// Rounds once, to nearest with ties to even. Going through float first would round twice.
  constexpr Float16(double value) {
    const auto wide = std::bit_cast<std::uint64_t>(value);
    const auto sign = static_cast<unsigned>(wide >> 63) << 15;
    bits_ = static_cast<std::uint16_t>(sign | (value == value ? round_magnitude(wide) : quiet_nan));
  }

  constexpr operator float() const {
    const unsigned magnitude = bits_ & 0x7FFFU;
    const unsigned aligned = magnitude << (23 - fraction_bits);
    // Read as a float, `aligned` is too small by the difference of the two exponent biases.
    const float value = magnitude >= infinity
                            ? std::bit_cast<float>(aligned | 0x7F800000U)
                            : std::bit_cast<float>(aligned) * std::bit_cast<float>((254 - bias) << 23);
    return bits_ == magnitude ? value : -value;
  }

  constexpr Float16& operator+=(Float16 other) { return *this = *this + other; }
  constexpr Float16& operator-=(Float16 other) { return *this = *this - other; }
  constexpr Float16& operator*=(Float16 other) { return *this = *this * other; }
  constexpr Float16& operator/=(Float16 other) { return *this = *this / other; }

 private:
  static constexpr int fraction_bits = 15 - ExponentBits;
  static constexpr int bias = (1 << (ExponentBits - 1)) - 1;
  static constexpr unsigned infinity = ((1U << ExponentBits) - 1) << fraction_bits;
  static constexpr unsigned quiet_nan = 0x7FFF;

  static constexpr unsigned round_magnitude(std::uint64_t wide) {
    constexpr std::uint64_t one = 1;
    const int exponent = static_cast<int>(wide >> 52 & 0x7FF) - 1023 + bias;
    const std::uint64_t significand = one << 52 | (wide & ((one << 52) - 1));

    // A subnormal keeps fewer bits, since its exponent cannot go below 1.
    const int dropped = 52 - fraction_bits + std::max(1 - exponent, 0);
    if (dropped > 53) return 0;
    const std::uint64_t is_odd = significand >> dropped & 1;
    const std::uint64_t kept = (significand + (one << (dropped - 1)) - 1 + is_odd) >> dropped;

    // Adding lets the leading bit, and any carry from rounding, run into the exponent.
    const std::uint64_t bits = (static_cast<std::uint64_t>(std::max(exponent - 1, 0)) << fraction_bits) + kept;
    return static_cast<unsigned>(std::min<std::uint64_t>(bits, infinity));
  }

  std::uint16_t bits_;
};

// As on a GPU, every operator rounds. A float has bits enough that rounding to it first changes nothing.
// NOLINTBEGIN(bugprone-macro-parentheses)
#define SIMT_OPERATOR(symbol)                                                                                       \
  template <int ExponentBits>                                                                                       \
  constexpr Float16<ExponentBits> operator symbol(const Float16<ExponentBits>& a, const Float16<ExponentBits>& b) { \
    return static_cast<float>(a) symbol static_cast<float>(b);                                                      \
  }
// NOLINTEND(bugprone-macro-parentheses)

SIMT_OPERATOR(+)
SIMT_OPERATOR(-)
SIMT_OPERATOR(*)
SIMT_OPERATOR(/)
#undef SIMT_OPERATOR

template <int ExponentBits>
constexpr Float16<ExponentBits> operator-(const Float16<ExponentBits>& a) {
  return -static_cast<float>(a);
}

template <int ExponentBits>
struct alignas(4) Float16Pair {
  Float16<ExponentBits> x, y;
};

using Half = Float16<5>;
using BFloat16 = Float16<8>;

}  // namespace simt

#endif
