/// @file
/// The validation, arguments and description of LRN and divisive normalisation.
#pragma once

#include "api/contract/problems/local_norm.hpp"
#include "api/operations/common/operation.hpp"

namespace tierdnn {

/// Refuses a tensor without 1 to 3 spatial axes.
DivisiveNorm divisive_norm_over(const LocalNorm& norm, const Tensor& x);

}  // namespace tierdnn
