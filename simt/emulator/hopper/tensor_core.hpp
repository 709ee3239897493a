/// @file
/// A model of how an H100's tensor core adds up. It does not round after each product, as a loop of floats would. It
/// lines all terms up with the one of largest exponent, cuts off what falls more than 25 bits below, adds exactly, and
/// cuts the sum to a float. Every cut goes towards zero.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>
#include <span>

namespace simt::hopper {

struct Factor {
  Factor() = default;
  /// `least_normal` is that of the number's type. A subnormal has the same exponent.
  Factor(float number, float least_normal) : value(number) {
    if (number != 0) scale = std::max(std::bit_cast<float>(std::bit_cast<unsigned>(number) & 0x7F800000), least_normal);
  }

  double value = 0;
  double scale = 0;  ///< Two to the power of its exponent.
};

inline float cut_to_float(double value) {
  if (std::abs(value) >= 0x1p128) return std::copysign(std::numeric_limits<float>::infinity(), value);
  const auto nearest = static_cast<float>(value);
  const unsigned overshoots = std::abs(nearest) > std::abs(value) ? 1 : 0;
  return std::bit_cast<float>(std::bit_cast<unsigned>(nearest) - overshoots);
}

// [sum]
/// sum + a . b, for one instruction's depth. A product's exponent is the sum of its factors' exponents.
inline float add_products(float sum, std::span<const Factor> a, std::span<const Factor> b) {
  double plain = sum, largest = Factor(sum, std::numeric_limits<float>::min()).scale;
  for (std::size_t k = 0; k < a.size(); ++k) {
    plain += a[k].value * b[k].value;
    largest = std::max(largest, a[k].scale * b[k].scale);
  }
  if (largest == 0 || !std::isfinite(plain)) return static_cast<float>(plain);

  const double per_unit = 0x1p25 / largest;
  auto units = static_cast<std::int64_t>(sum * per_unit);
  for (std::size_t k = 0; k < a.size(); ++k) units += static_cast<std::int64_t>(a[k].value * b[k].value * per_unit);
  return cut_to_float(static_cast<double>(units) * largest * 0x1p-25);
}
// [sum]

}  // namespace simt::hopper
