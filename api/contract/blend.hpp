/// @file
/// How every result is stored.
#pragma once

#include "api/contract/types.hpp"

namespace tierdnn {

// [blend]
struct Blend {
  double alpha = 1, beta = 0;

  /// out = alpha * value + beta * out, computed in `value`'s precision and rounded once.
  /// With beta 0 the old value is left unread: it may be uninitialised, and 0 * NaN is NaN.
  template <class T, class Real>
  constexpr void store(T& out, Real value) const {
    static_assert(std::is_floating_point_v<Real>);
    Real result = static_cast<Real>(alpha) * value;
    if (static_cast<Real>(beta) != 0) result += static_cast<Real>(beta) * static_cast<Real>(widen(out));
    out = narrow<T>(result);
  }

  bool operator==(const Blend&) const = default;
};
// [blend]

}  // namespace tierdnn
