/// @file
/// What the backward pass needs from the forward one.
#pragma once

#include "api/contract/problems/batch_norm.hpp"
#include "api/contract/rung.hpp"

namespace tierdnn::tier2 {

/// A channel extends along the axes where its parameters do not.
inline unsigned channel_axes(const BatchNormProblem& p) {
  unsigned axes = 0;
  for (int axis = 0; axis < p.x.shape.rank; ++axis) axes |= unsigned{p.scale.shape[axis] == 1} << axis;
  return axes;
}

/// Both outputs have the layout of the parameters.
void find_statistics(const BatchNormProblem& p, const Tensor& mean, const Tensor& inverse_std, const Context& context);

}  // namespace tierdnn::tier2
