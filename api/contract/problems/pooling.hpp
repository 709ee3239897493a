/// @file
/// Pooling, as the tiers see it.
#pragma once

#include "api/contract/blend.hpp"
#include "api/contract/views.hpp"

namespace tierdnn {

struct Pooling {
  int N, C;       ///< Images and channels.
  Point H, R, P;  ///< The sizes of an input image, a window and an output image.
  Point pad, stride;
  bool is_max;         ///< Otherwise it is a mean.
  bool propagate_nan;  ///< Whether NaN wins a maximum.
  bool count_padding;  ///< Whether padded cells count towards a mean's divisor.

  bool operator==(const Pooling&) const = default;
};

struct PoolingForward {
  static constexpr const char* operation = "pooling_forward";
  Pooling pool;
  Tensor x, y;
  Blend blend;

  bool operator==(const PoolingForward&) const = default;
};

struct PoolingBackward {
  static constexpr const char* operation = "pooling_backward";
  Pooling pool;
  Tensor x;  ///< Has no data for a mean.
  Tensor dy, dx;
  Blend blend;

  bool operator==(const PoolingBackward&) const = default;
};

}  // namespace tierdnn
