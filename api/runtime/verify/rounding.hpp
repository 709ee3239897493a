/// @file
/// How far rounding alone can take a rung's result from tier 0's.
#pragma once

#include "api/operations/common/any_problem.hpp"

namespace tierdnn {

struct Rounding {
  /// What the arithmetic may lose, as a share of the size of its terms.
  double arithmetic = 0;
  /// What values too small for the type may lose on the way, absolutely.
  double underflow = 0;
  /// A buffer that holds values of several types, and so cannot be compared.
  const Tensor* opaque = nullptr;
};

Rounding rounding_of(const AnyProblem& problem, int tier);

/// The largest relative step from one value of a floating-point type to the next.
double relative_step(cudnnDataType_t type);

/// The smallest value that matters: half's first subnormal, or another type's first normal value.
double smallest_step(cudnnDataType_t type);

}  // namespace tierdnn
