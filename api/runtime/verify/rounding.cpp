#include "api/runtime/verify/rounding.hpp"

#include <cmath>

namespace tierdnn {

// [rounding]
Rounding rounding_of(const AnyProblem& problem, int tier) {
  const cudnnDataType_t type = problem.operands().front().tensor->type;
  const auto [terms, math, rounds_each_step, opaque, logarithms] = problem.numerics();
  // Rounding errors of either sign add up like a random walk. The constant is for exp and its like.
  Rounding rounding{.arithmetic = 8 * relative_step(wide_type(type)) * (std::sqrt(terms) + 16), .opaque = opaque};
  if (rounds_each_step) {
    rounding.arithmetic += 4 * relative_step(type);
    rounding.underflow = smallest_step(type) * std::sqrt(terms);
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
