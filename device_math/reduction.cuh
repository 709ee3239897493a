/// @file
/// The nine reductions, for the kernels of tiers 1 and 2. Each maps its terms, merges them in pairs, and finishes.
#pragma once

#include "api/contract/problems/reduction.hpp"
#include "simt/kernel.cuh"

namespace tierdnn::math {

// [steps]
template <class Real>
__device__ Real to_term(cudnnReduceTensorOp_t op, Real x) {
  switch (op) {
    case CUDNN_REDUCE_TENSOR_AMAX:
    case CUDNN_REDUCE_TENSOR_NORM1: return fabs(x);
    case CUDNN_REDUCE_TENSOR_NORM2: return x * x;
    case CUDNN_REDUCE_TENSOR_MUL_NO_ZEROS: return x == 0 ? 1 : x;
    default: return x;
  }
}

/// For the reductions that select one of their terms.
template <class Real>
__device__ bool beats(const Reduction& reduction, Real challenger, Real holder) {
  if (isnan(challenger) != isnan(holder)) return isnan(challenger) == reduction.propagate_nan;
  return reduction.op == CUDNN_REDUCE_TENSOR_MIN ? challenger < holder : challenger > holder;
}

/// For the others.
template <class Real>
__device__ Real merge(cudnnReduceTensorOp_t op, Real a, Real b) {
  return op == CUDNN_REDUCE_TENSOR_MUL || op == CUDNN_REDUCE_TENSOR_MUL_NO_ZEROS ? a * b : a + b;
}

template <class Real>
__device__ Real finish(const Reduction& reduction, Real total) {
  if (reduction.op == CUDNN_REDUCE_TENSOR_AVG) return total / static_cast<Real>(reduction.terms);
  return reduction.op == CUDNN_REDUCE_TENSOR_NORM2 ? sqrt(total) : total;
}
// [steps]

}  // namespace tierdnn::math
