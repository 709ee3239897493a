#include "api/runtime/verify/rounding.hpp"

#include <algorithm>
#include <cmath>

#include "api/contract/problems/batch_norm.hpp"
#include "api/contract/problems/convolution.hpp"
#include "api/contract/problems/recurrent.hpp"

namespace tierdnn {
namespace {

template <class Problem>
const Problem& problem_in(const Call& call) {
  return *static_cast<const Problem*>(call.problem);
}

/// Null for any other operation.
const Convolution* convolution_in(const Call& call) {
  const bool convolves = call.operation.starts_with("conv_") && call.operation != ConvolutionBackwardBias::operation;
  return convolves ? &problem_in<Convolution>(call) : nullptr;
}

/// The length of the call's longest sum, or a little more.
double terms_in(const Call& call) {
  const std::string_view operation = call.operation;
  const Tensor& first = *call.operands.front().tensor;
  if (const Convolution* conv = convolution_in(call)) {
    if (operation == ConvolutionBackwardFilter::operation) return 1.0 * conv->N * volume(conv->P);
    return 1.0 * volume(conv->R) * (operation == ConvolutionBackwardData::operation ? conv->Kg : conv->Cg);
  }
  if (operation.starts_with("rnn_")) {
    const auto& p = problem_in<RecurrentProblem>(call);
    return 1.0 * p.batch.steps * std::max(p.batch.N, p.net.layers * (p.net.I + p.net.gates() * p.net.H));
  }
  if (operation.starts_with("batch_norm_")) return 1.0 * first.elements() / problem_in<BatchNormProblem>(call).planes.C;
  if (operation.starts_with("softmax_")) return 1.0 * first.shape.elements(1);

  // Elsewhere a sum is as long as its result is smaller than the largest input.
  double largest_input = 1, smallest_output = INFINITY;
  for (const Operand& operand : call.operands) {
    const auto elements = static_cast<double>(operand.tensor->elements());
    if (!operand.written) largest_input = std::max(largest_input, elements);
    if (operand.written && operand.tensor->data) smallest_output = std::min(smallest_output, elements);
  }
  return std::max(largest_input / smallest_output, 1.0);
}

}  // namespace

// [rounding]
Rounding rounding_of(const Call& call, int tier) {
  const cudnnDataType_t type = call.operands.front().tensor->type;
  const double terms = terms_in(call);
  // Rounding errors of either sign add up like a random walk. The constant is for exp and its like.
  Rounding rounding{.arithmetic = 8 * relative_step(wide_type(type)) * (std::sqrt(terms) + 16)};

  cudnnMathType_t math = convolution_in(call) ? convolution_in(call)->math : CUDNN_FMA_MATH;
  if (call.operation.starts_with("rnn_")) {
    const auto& p = problem_in<RecurrentProblem>(call);
    math = p.net.math;
    // Each step's state is rounded to the type before the next step reads it.
    rounding.arithmetic += 4 * relative_step(type);
    rounding.underflow = smallest_step(type) * std::sqrt(terms);
    rounding.opaque = &p.reserve;
  }
  const bool may_use_tf32 = tier == 2 && type == CUDNN_DATA_FLOAT && math != CUDNN_FMA_MATH;
  if (may_use_tf32) rounding.arithmetic += 4 * relative_step(CUDNN_DATA_HALF);  // Both have 10 bits of fraction.
  return rounding;
}
// [rounding]

double relative_step(cudnnDataType_t type) {
  switch (type) {
    case CUDNN_DATA_DOUBLE: return 0x1p-52;
    case CUDNN_DATA_HALF: return 0x1p-10;
    case CUDNN_DATA_BFLOAT16: return 0x1p-7;
    default: return 0x1p-23;
  }
}

double smallest_step(cudnnDataType_t type) {
  if (type == CUDNN_DATA_HALF) return 0x1p-24;
  return type == CUDNN_DATA_DOUBLE ? 0x1p-1022 : 0x1p-126;
}

}  // namespace tierdnn
