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
  static std::vector<Operand> operands(auto& p) { return {reads(p.x), reads(p.w), writes(p.y)}; }
  static const Tensor& image(const auto& p) { return p.x; }
};

template <>
struct Pass<IntegerConvolution> : Pass<ConvolutionForward> {};

template <>
struct Pass<FusedConvolution> : Pass<ConvolutionForward> {};

template <>
struct Pass<ConvolutionBackwardData> {
  static constexpr int algorithms = CUDNN_CONVOLUTION_BWD_DATA_ALGO_COUNT;
  static constexpr const char *x = "dx", *w = "w", *y = "dy";
  static std::vector<Operand> operands(auto& p) { return {writes(p.dx), reads(p.w), reads(p.dy)}; }
  static const Tensor& image(const auto& p) { return p.dx; }
};

template <>
struct Pass<ConvolutionBackwardFilter> {
  static constexpr int algorithms = CUDNN_CONVOLUTION_BWD_FILTER_ALGO_COUNT;
  static constexpr const char *x = "x", *w = "dw", *y = "dy";
  static std::vector<Operand> operands(auto& p) { return {reads(p.x), writes(p.dw), reads(p.dy)}; }
  static const Tensor& image(const auto& p) { return p.x; }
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
  const auto [conv, x, w, y, blend] =
      problem_of(given.convDesc, join(Names::x, given.xDesc, given.x), join(Names::w, given.wDesc, given.w),
                 join(Names::y, given.yDesc, given.y));
  if constexpr (std::is_same_v<Problem, ConvolutionBackwardData>) return {conv, w, y, x};
  if constexpr (std::is_same_v<Problem, ConvolutionBackwardFilter>) return {conv, x, y, w};
  return {conv, x, w, y};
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
  const auto describe = [](ProblemLine& line, const Problem& problem) {
    describe_convolution(line.start(std::is_same_v<Problem, IntegerConvolution> ? "conv_forward" : Problem::operation),
                         problem.conv, Pass<Problem>::image(problem));
    line.add(problem.blend);
  };
  Call call(p, Pass<Problem>::operands(p), describe);
  call.algorithm = algorithm;
  call.workspace = workspace;
  return call;
}

}  // namespace tierdnn
