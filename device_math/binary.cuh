/// @file
/// The operations of cudnnOpTensor, for the kernels of tiers 1 and 2.
#pragma once

#include "api/contract/problems/tensor_operations.hpp"
#include "simt/kernel.cuh"

namespace tierdnn::math {

template <class Real>
__device__ Real combine(const BinaryOperation& f, Real a, Real b) {
  a *= static_cast<Real>(f.alpha1);
  b *= static_cast<Real>(f.alpha2);
  if (f.propagate_nan && (isnan(a) || isnan(b))) return a + b;  // Otherwise fmin and fmax drop it.
  switch (f.op) {
    case CUDNN_OP_TENSOR_ADD: return a + b;
    case CUDNN_OP_TENSOR_MUL: return a * b;
    case CUDNN_OP_TENSOR_MIN: return fmin(a, b);
    case CUDNN_OP_TENSOR_MAX: return fmax(a, b);
    case CUDNN_OP_TENSOR_SQRT: return sqrt(a);
    default: return 1 - a;
  }
}

}  // namespace tierdnn::math
