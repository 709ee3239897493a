/// @file
/// The activation functions and their gradients, for the kernels of tiers 1 and 2. `Real` is float or double.
#pragma once

#include "api/contract/problems/activation.hpp"
#include "simt/kernel.cuh"

namespace tierdnn::math {

template <class Real>
__device__ Real sigmoid(Real x) {
  return 1 / (1 + exp(-x));
}

/// The share of the standard normal distribution that lies below x. 1 + erf would cancel in the left tail.
template <class Real>
__device__ Real normal_cdf(Real x) {
  return erfc(x * static_cast<Real>(-0.70710678118654752)) / 2;
}

/// GELU's tanh form is x * sigmoid(x * (linear + cubic * x^2)), since 1 + tanh(u) = 2 sigmoid(2 u).
template <class Real>
struct GeluTanh {
  static constexpr Real linear = 1.5957691216057308, cubic = 1.5957691216057308 * 0.044715;
  __device__ static Real gate(Real x) { return sigmoid(x * (linear + cubic * x * x)); }
};

template <class Real>
__device__ Real activate(const Activation& f, Real x) {
  const auto coef = static_cast<Real>(f.coef);
  if (f.propagate_nan && isnan(x)) return x;  // Otherwise fmax drops it.
  switch (f.mode) {
    case CUDNN_ACTIVATION_SIGMOID: return sigmoid(x);
    case CUDNN_ACTIVATION_RELU: return fmax(x, Real{0});
    case CUDNN_ACTIVATION_TANH: return tanh(x);
    case CUDNN_ACTIVATION_CLIPPED_RELU: return fmin(fmax(x, Real{0}), coef);
    case CUDNN_ACTIVATION_ELU: return x >= 0 ? x : coef * expm1(x);
    case CUDNN_ACTIVATION_SWISH: return x * sigmoid(coef * x);
    case TIERDNN_ACTIVATION_GELU: return x * normal_cdf(x);
    case TIERDNN_ACTIVATION_GELU_TANH: return x * GeluTanh<Real>::gate(x);
    default: return x;
  }
}

/// dy f'(x), where y = f(x).
template <class Real>
__device__ Real activation_gradient(const Activation& f, Real x, Real y, Real dy) {
  const auto coef = static_cast<Real>(f.coef);
  switch (f.mode) {
    case CUDNN_ACTIVATION_SIGMOID: return dy * y * (1 - y);
    case CUDNN_ACTIVATION_RELU: return x > 0 ? dy : 0;
    case CUDNN_ACTIVATION_TANH: return dy * (1 - y * y);
    case CUDNN_ACTIVATION_CLIPPED_RELU: return x > 0 && x <= coef ? dy : 0;
    case CUDNN_ACTIVATION_ELU: return x >= 0 ? dy : dy * (y + coef);
    case CUDNN_ACTIVATION_SWISH: {
      const Real gate = sigmoid(coef * x);
      return dy * gate * (1 + coef * x * (1 - gate));
    }
    case TIERDNN_ACTIVATION_GELU:
      return dy * (normal_cdf(x) + x * static_cast<Real>(0.39894228040143268) * exp(-x * x / 2));
    case TIERDNN_ACTIVATION_GELU_TANH: {
      using Form = GeluTanh<Real>;
      const Real gate = Form::gate(x), bend = x * gate * (1 - gate);  // It is 0 long before x * x overflows.
      return dy * (gate + bend * Form::linear + bend * x * x * 3 * Form::cubic);
    }
    default: return dy;
  }
}

}  // namespace tierdnn::math
