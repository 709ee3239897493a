/// @file
/// The reshapes, as the tiers see them. All points have depth 1. Spreading is a TransformTensor.
#pragma once

#include "api/contract/blend.hpp"
#include "api/contract/views.hpp"

namespace tierdnn {

struct Tiling {
  int N, C;      ///< Images and channels.
  Point H, R;    ///< The sizes of an image and a window.
  Point stride;  ///< From one window to the next.
  Point count;   ///< The windows down and across. Window (i, j) of image n is (n * count.h + i) * count.w + j.

  bool operator==(const Tiling&) const = default;
};

struct TilingProblem {
  Tiling tiling;
  Tensor images, windows;
  Blend blend;

  bool operator==(const TilingProblem&) const = default;
};

/// Each of these two is also the other's backward pass.
struct SpaceToBatch : TilingProblem {
  static constexpr const char* operation = "space_to_batch";

  bool operator==(const SpaceToBatch&) const = default;
};

struct BatchToSpace : TilingProblem {
  static constexpr const char* operation = "batch_to_space";

  bool operator==(const BatchToSpace&) const = default;
};

struct Resize {
  int N, C;
  Point H, P;     ///< The sizes of an input and an output image.
  bool bilinear;  ///< Otherwise the nearest pixel.

  bool operator==(const Resize&) const = default;
};

struct ResizeForward {
  static constexpr const char* operation = "resize_forward";
  Resize resize;
  Tensor x, y;
  Blend blend;

  bool operator==(const ResizeForward&) const = default;
};

struct ResizeBackward {
  static constexpr const char* operation = "resize_backward";
  Resize resize;
  Tensor dy, dx;
  Blend blend;

  bool operator==(const ResizeBackward&) const = default;
};

}  // namespace tierdnn
