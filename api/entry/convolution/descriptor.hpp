/// @file
/// The convolution descriptor, and the check that a convolution's tensors fit together.
#pragma once

#include "api/contract/problems/convolution.hpp"
#include "api/entry/operation.hpp"

namespace tierdnn {

struct ConvolutionSettings {
  Shape pad, stride, dilation;
  cudnnConvolutionMode_t mode;
  cudnnDataType_t compute_type;
};

/// Refuses an input and a filter that do not fit together.
Convolution convolution_of(cudnnConvolutionDescriptor_t convDesc, const Tensor& x, const Tensor& w);

/// The same, with the output checked too. The blend is left at 1 and 0.
ConvolutionForward problem_of(cudnnConvolutionDescriptor_t convDesc, const Tensor& x, const Tensor& w, const Tensor& y);

void describe_convolution(ProblemLine& line, const Convolution& conv, const Tensor& x);

}  // namespace tierdnn

struct cudnnConvolutionStruct : tierdnn::Descriptor<tierdnn::ConvolutionSettings> {
  int groups = 1;
  cudnnMathType_t math = CUDNN_DEFAULT_MATH;
};
