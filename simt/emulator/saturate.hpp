/// @file
/// From floating point to integers, as PTX defines it.
#pragma once

#include <cmath>
#include <limits>

namespace simt::emulator {

/// What is out of range gives the nearer end.
template <class Integer, class Real>
Integer saturate(Real value) {
  using Limits = std::numeric_limits<Integer>;
  if (std::isnan(value)) return sizeof(Integer) < 8 && sizeof(Real) < 8 ? 0 : Integer{1} << (8 * sizeof(Integer) - 1);
  if (value <= static_cast<Real>(Limits::min())) return Limits::min();
  return value >= static_cast<Real>(Limits::max()) ? Limits::max() : static_cast<Integer>(value);
}

}  // namespace simt::emulator
