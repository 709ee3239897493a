/// @file
/// The three passes in one form, since running one, sizing its workspace and ranking its algorithms hardly differ.
#pragma once

#include "api/entry/convolution/descriptor.hpp"

namespace tierdnn {

enum class Pass { forward, backward_data, backward_filter };

constexpr int algorithm_count(Pass pass) {
  if (pass == Pass::forward) return CUDNN_CONVOLUTION_FWD_ALGO_COUNT;
  if (pass == Pass::backward_data) return CUDNN_CONVOLUTION_BWD_DATA_ALGO_COUNT;
  return CUDNN_CONVOLUTION_BWD_FILTER_ALGO_COUNT;
}

/// A pass's arguments in one order, whichever order its C function has. A query has no data.
struct ConvolutionArguments {
  cudnnConvolutionDescriptor_t convDesc;
  cudnnTensorDescriptor_t xDesc;
  cudnnFilterDescriptor_t wDesc;
  cudnnTensorDescriptor_t yDesc;
  const void *x = nullptr, *w = nullptr, *y = nullptr;
};

/// The forward pass on integers is an operation of its own, with its own rungs.
AnyProblem problem_of(Pass pass, const ConvolutionArguments& given, Blend blend = {});

}  // namespace tierdnn
