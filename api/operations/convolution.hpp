/// @file
/// Convolution's geometry, validation, arguments and description.
#pragma once

#include "api/contract/problems/convolution.hpp"
#include "api/operations/common/operation.hpp"

namespace tierdnn {

/// Each shape has an entry for each spatial axis.
struct ConvolutionOptions {
  Shape pad, pad_end, stride, dilation;
  int groups;
  bool flip;
  cudnnMathType_t math;
};

/// Refuses an input and a filter that do not fit together.
Convolution convolution_of(const ConvolutionOptions& options, const Tensor& x, const Tensor& w);

/// The shape of y, as a tensor of this rank.
Shape convolved_shape(const Convolution& conv, int rank);

}  // namespace tierdnn
