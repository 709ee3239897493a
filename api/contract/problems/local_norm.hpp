/// @file
/// Local response normalisation and divisive normalisation, as the tiers see them.
#pragma once

#include "api/contract/blend.hpp"
#include "api/contract/views.hpp"

namespace tierdnn {

/// y = x (k + a * mean square over a window)^-b. Along each of its axes the window is n long.
struct LocalNorm {
  /// An even window reaches one further forward than back.
  constexpr int back() const { return (n - 1) / 2; }
  constexpr int forward() const { return n / 2; }

  int n;
  double a, b, k;

  bool operator==(const LocalNorm&) const = default;
};

struct LrnProblem {
  LocalNorm norm;
  Planes planes;
  Tensor x;
  Blend blend;

  bool operator==(const LrnProblem&) const = default;
};

struct LrnForward : LrnProblem {
  static constexpr const char* operation = "lrn_forward";
  Tensor y;

  bool operator==(const LrnForward&) const = default;
};

struct LrnBackward : LrnProblem {
  static constexpr const char* operation = "lrn_backward";
  Tensor dy, dx;

  bool operator==(const LrnBackward&) const = default;
};

struct DivisiveNorm : LocalNorm {
  int N, C;
  Point H;  ///< The size of an image,
  Point R;  ///< and of a window: n along the axes that the image has, and 1 along the others.

  bool operator==(const DivisiveNorm&) const = default;
};

struct DivisiveNormProblem {
  DivisiveNorm norm;
  Tensor x;
  Tensor means;  ///< May lack data, for means of 0.
  Blend blend;

  bool operator==(const DivisiveNormProblem&) const = default;
};

struct DivisiveNormForward : DivisiveNormProblem {
  static constexpr const char* operation = "divisive_norm_forward";
  Tensor y;

  bool operator==(const DivisiveNormForward&) const = default;
};

struct DivisiveNormBackward : DivisiveNormProblem {
  static constexpr const char* operation = "divisive_norm_backward";
  Tensor dy, dx;
  Tensor dmeans;  ///< May lack data.

  bool operator==(const DivisiveNormBackward&) const = default;
};

}  // namespace tierdnn
