/// @file
/// What a convolution or a matmul does to each sum before it stores it.
#pragma once

#include <vector>

#include "activation.hpp"

namespace tierdnn {
inline namespace v0 {

/// One step of an epilogue. Each size of an operand is the result's, or 1, and it may be of any floating-point type.
struct Pointwise {
  /// `value += scale * operand`
  static Pointwise add(const Input& operand, double scale = 1) { return {TIERDNN_POINTWISE_ADD, operand, scale}; }
  /// `value *= scale * operand`
  static Pointwise multiply(const Input& operand, double scale = 1) {
    return {TIERDNN_POINTWISE_MULTIPLY, operand, scale};
  }
  /// `value = f(value)`
  static Pointwise activate(const Activation& f) { return {TIERDNN_POINTWISE_ACTIVATION, {}, 1, f}; }

  tierdnnPointwiseKind_t kind;  ///< What it does.
  Input operand = {};           ///< It may be the result.
  double scale = 1;             ///< The factor on the operand.
  Activation activation = {};   ///< For a step that activates.
};

/// `result = then(activation(alpha * sum + residual_scale * residual + bias))`, in up to six steps and rounded once.
struct Epilogue {
  Input bias = {};                   ///< 1 x K x 1 ... for a convolution, and N for a matmul.
  Input residual = {};               ///< Has the result's shape, and may be the result.
  double residual_scale = 1;         ///< The factor on the residual.
  double alpha = 1;                  ///< The factor on the sum.
  Activation activation = {};        ///< Applied after the bias.
  std::vector<Pointwise> then = {};  ///< Any further steps, in order.
};

/// @cond
namespace detail {

/// Owns all that a tierdnnEpilogue_t points to.
class EpilogueCall {
 public:
  explicit EpilogueCall(const Epilogue& given) {
    if (given.residual) append(Pointwise::add(given.residual, given.residual_scale));
    if (given.bias) append(Pointwise::add(given.bias));
    if (given.activation.function != Function::identity) append(Pointwise::activate(given.activation));
    for (const Pointwise& step : given.then) append(step);
    epilogue_ = {given.alpha, 0, static_cast<int>(steps_.size()), steps_.data()};
  }
  operator const tierdnnEpilogue_t*() const { return &epilogue_; }

 private:
  void append(const Pointwise& step) {
    steps_.push_back({step.kind, step.scale, operands_.emplace_back(step.operand), step.operand.data,
                      activations_.emplace_back(step.activation)});
  }

  std::vector<TensorDescriptor> operands_;
  std::vector<ActivationDescriptor> activations_;
  std::vector<tierdnnPointwise_t> steps_;
  tierdnnEpilogue_t epilogue_{};
};

}  // namespace detail
/// @endcond

}  // namespace v0
}  // namespace tierdnn
