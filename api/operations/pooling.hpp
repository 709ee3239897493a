/// @file
/// Pooling's geometry, validation, arguments and description.
#pragma once

#include "api/contract/problems/pooling.hpp"
#include "api/operations/common/operation.hpp"

namespace tierdnn {

struct PoolingSettings {
  cudnnPoolingMode_t mode;
  bool propagate_nan;
  Shape window, pad, stride;
};

/// The output's shape, with its sizes rounded down.
Shape pooled_shape(const PoolingSettings& pool, const Shape& x);

/// Programs round the output's size up or down as they please, so any size passes whose windows are not absurd.
Pooling pooling_of(const PoolingSettings& pool, const Tensor& x, const Tensor& y);

/// Negative padding crops the image. The tiers get a view of what is left, and never meet such padding.
struct Cropped {
  Tensor image;
  std::vector<Tensor> margins;  ///< What was cut off, in pieces that do not overlap.
};

Cropped crop(const PoolingSettings& pool, const Tensor& x);

}  // namespace tierdnn
