/// @file
/// The three passes in one form, since running one, sizing its workspace and ranking its algorithms hardly differ.
#pragma once

#include "api/entry/convolution/descriptor.hpp"

namespace tierdnn {

/// What differs between the passes.
template <class Problem>
struct Pass;

template <>
struct Pass<ConvolutionForward> {
  static constexpr int algorithms = CUDNN_CONVOLUTION_FWD_ALGO_COUNT;
  static constexpr const char *x = "x", *w = "w", *y = "y";
  static constexpr Tensor ConvolutionProblem::* output = &ConvolutionProblem::y;
};

template <>
struct Pass<IntegerConvolution> : Pass<ConvolutionForward> {};

template <>
struct Pass<ConvolutionBackwardData> {
  static constexpr int algorithms = CUDNN_CONVOLUTION_BWD_DATA_ALGO_COUNT;
  static constexpr const char *x = "dx", *w = "w", *y = "dy";
  static constexpr Tensor ConvolutionProblem::* output = &ConvolutionProblem::x;
};

template <>
struct Pass<ConvolutionBackwardFilter> {
  static constexpr int algorithms = CUDNN_CONVOLUTION_BWD_FILTER_ALGO_COUNT;
  static constexpr const char *x = "x", *w = "dw", *y = "dy";
  static constexpr Tensor ConvolutionProblem::* output = &ConvolutionProblem::w;
};

/// A pass's arguments in one order, whichever order its C function has. A query has no data.
struct ConvolutionArguments {
  cudnnConvolutionDescriptor_t convDesc;
  cudnnTensorDescriptor_t xDesc;
  cudnnFilterDescriptor_t wDesc;
  cudnnTensorDescriptor_t yDesc;
  const void *x = nullptr, *w = nullptr, *y = nullptr;
};

template <class Problem>
Problem validate(const ConvolutionArguments& given) {
  using Names = Pass<Problem>;
  const auto join = std::is_same_v<Problem, IntegerConvolution> ? bind_any : bind;
  return {problem_of(given.convDesc, join(Names::x, given.xDesc, given.x), join(Names::w, given.wDesc, given.w),
                     join(Names::y, given.yDesc, given.y))};
}

/// Calls `body` with the validated problem. The forward pass on integers is an operation of its own, with its own
/// rungs.
template <class Problem, class Body>
void with_problem(const ConvolutionArguments& given, const Body& body) {
  if constexpr (std::is_same_v<Problem, ConvolutionForward>) {
    if (is_integer(settings_of(given.xDesc, "x").type)) return with_problem<IntegerConvolution>(given, body);
  }
  auto p = validate<Problem>(given);
  body(p);
}

template <class Problem>
Call call_for(Problem& p, int algorithm, Workspace workspace = {}) {
  require_enumerator(algorithm, Pass<Problem>::algorithms - 1, "algo");
  const auto operand = [&](Tensor& tensor) { return Operand{&tensor, &tensor == &(p.*Pass<Problem>::output)}; };
  const auto describe = [](ProblemLine& line, const Problem& problem) {
    describe_convolution(line.start(std::is_same_v<Problem, IntegerConvolution> ? "conv_forward" : Problem::operation),
                         problem.conv, problem.x);
    line.add(problem.blend);
  };
  Call call(p, {operand(p.x), operand(p.w), operand(p.y)}, describe);
  call.algorithm = algorithm;
  call.workspace = workspace;
  return call;
}

}  // namespace tierdnn
