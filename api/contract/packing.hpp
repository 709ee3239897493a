/// @file
/// Tensors without gaps, in NCHW or NHWC.
#pragma once

#include "api/contract/tensor.hpp"

namespace tierdnn {

constexpr Strides packed_strides(const Shape& shape, cudnnTensorFormat_t format) {
  Strides strides{};
  std::int64_t step = 1;
  const auto place = [&](int axis) {
    strides[axis] = step;
    step *= shape[axis];
  };
  const bool channels_innermost = format == CUDNN_TENSOR_NHWC && shape.rank > 1;
  if (channels_innermost) place(1);
  for (int axis = shape.rank - 1; axis >= 0; --axis) {
    if (axis != 1 || !channels_innermost) place(axis);
  }
  return strides;
}

/// The stride of an axis of size 1 does not matter.
constexpr bool is_packed(const Tensor& tensor, cudnnTensorFormat_t format) {
  if (tensor.lanes > 1) return false;
  const Strides strides = packed_strides(tensor.shape, format);
  for (int axis = 0; axis < tensor.shape.rank; ++axis) {
    if (tensor.shape[axis] > 1 && tensor.strides[axis] != strides[axis]) return false;
  }
  return true;
}

/// Whether each element lies at the same offset in both. The stride of an axis of size 1 means nothing.
constexpr bool have_same_layout(const Tensor& first, const Tensor& second) {
  for (int axis = 0; axis < first.shape.rank; ++axis) {
    if (first.shape[axis] > 1 && first.strides[axis] != second.strides[axis]) return false;
  }
  return first.shape == second.shape;
}

}  // namespace tierdnn
