/// @file
/// The convolution descriptor.
#pragma once

#include "api/entry/tensor.hpp"
#include "api/operations/convolution.hpp"
#include "api/runtime/dispatch.hpp"

namespace tierdnn {

struct ConvolutionSettings {
  Shape pad, pad_end, stride, dilation;
  cudnnConvolutionMode_t mode;
  cudnnDataType_t compute_type;
};

/// Refuses an input and a filter that do not fit together.
Convolution convolution_of(cudnnConvolutionDescriptor_t convDesc, const Tensor& x, const Tensor& w);

}  // namespace tierdnn

struct cudnnConvolutionStruct : tierdnn::Descriptor<tierdnn::ConvolutionSettings> {
  int groups = 1;
  cudnnMathType_t math = CUDNN_DEFAULT_MATH;
};
