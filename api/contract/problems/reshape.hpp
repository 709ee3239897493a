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
};

struct TilingProblem {
  Tiling tiling;
  Tensor images, windows;
  Blend blend;
};

/// Each of these two is also the other's backward pass.
struct SpaceToBatch : TilingProblem {
  static constexpr const char* operation = "space_to_batch";
};

struct BatchToSpace : TilingProblem {
  static constexpr const char* operation = "batch_to_space";
};

struct Resize {
  int N, C;
  Point H, P;     ///< The sizes of an input and an output image.
  bool bilinear;  ///< Otherwise the nearest pixel.
};

/// A gradient takes the place of the tensor that it belongs to.
struct ResizeProblem {
  Resize resize;
  Tensor x, y;
  Blend blend;
};

struct ResizeForward : ResizeProblem {
  static constexpr const char* operation = "resize_forward";
};

struct ResizeBackward : ResizeProblem {
  static constexpr const char* operation = "resize_backward";
};

}  // namespace tierdnn
