/// @file
/// An epilogue, by its definition. Tier 0 has its own, so that it can judge the other tiers'.
#pragma once

#include "api/contract/epilogue.hpp"
#include "tier0_cpu_reference/activation_formulas.hpp"

namespace tierdnn::tier0 {

/// The element of any type that broadcasting puts at (n, c, at) of `result`.
inline double element_of(const Tensor& operand, const Tensor& result, int n, int c, Point at) {
  double value = 0;
  with_type(operand.type, [&]<class T>() { value = ImageView<const T>(operand.broadcast_to(result.shape))(n, c, at); });
  return value;
}

// [store]
inline void store(const Epilogue& epilogue, double sum, const Tensor& result, int n, int c, Point at) {
  double value = epilogue.alpha * sum;
  for (const Pointwise& step : epilogue) {
    const double term = step.reads_operand() ? step.scale * element_of(step.operand, result, n, c, at) : 0;
    switch (step.kind) {
      case Pointwise::Kind::add: value += term; break;
      case Pointwise::Kind::multiply: value *= term; break;
      case Pointwise::Kind::activation: value = activate(step.f, value); break;
    }
  }
  with_type(result.type, [&]<class T>() { ImageView<T>{result}(n, c, at) = narrow<T>(value); });
}
// [store]

}  // namespace tierdnn::tier0
