/// @file
/// Batch normalisation's validation, arguments and description.
#pragma once

#include "api/contract/problems/batch_norm.hpp"
#include "api/operations/common/operation.hpp"

namespace tierdnn {

/// The shape of the scale, the bias and each statistic.
Shape parameter_shape(const Tensor& x, cudnnBatchNormMode_t mode);

/// Refuses parameters that do not suit x in this mode.
BatchNormProblem batch_norm_of(cudnnBatchNormMode_t mode, const Tensor& x, const Tensor& scale, double epsilon);

/// The reserve has no data yet. It follows x's layout, which both passes see.
Fusion fusion_with(const Activation& f, const Tensor& x);
std::size_t reserve_bytes(const Fusion& fusion);

}  // namespace tierdnn
