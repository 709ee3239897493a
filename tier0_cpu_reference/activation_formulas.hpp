/// @file
/// The activation functions and their gradients. Tier 0 has its own, so that it can judge the other tiers'.
#pragma once

#include <cmath>

#include "api/contract/problems/activation.hpp"

namespace tierdnn::tier0 {

inline double sigmoid(double x) { return 1 / (1 + std::exp(-x)); }

// [activate]
inline double activate(const Activation& f, double x) {
  if (f.propagate_nan && std::isnan(x)) return x;  // Otherwise fmax drops it.
  switch (f.mode) {
    case CUDNN_ACTIVATION_SIGMOID: return sigmoid(x);
    case CUDNN_ACTIVATION_RELU: return std::fmax(x, 0);
    case CUDNN_ACTIVATION_TANH: return std::tanh(x);
    case CUDNN_ACTIVATION_CLIPPED_RELU: return std::fmin(std::fmax(x, 0), f.coef);
    case CUDNN_ACTIVATION_ELU: return x >= 0 ? x : f.coef * std::expm1(x);
    case CUDNN_ACTIVATION_SWISH: return x * sigmoid(f.coef * x);
    default: return x;
  }
}
// [activate]

// [gradient]
/// dy f'(x). Where y gives the slope we use y, since programs that activate in place no longer have x.
inline double activation_gradient(const Activation& f, double x, double y, double dy) {
  switch (f.mode) {
    case CUDNN_ACTIVATION_SIGMOID: return dy * y * (1 - y);
    case CUDNN_ACTIVATION_RELU: return x > 0 ? dy : 0;
    case CUDNN_ACTIVATION_TANH: return dy * (1 - y * y);
    case CUDNN_ACTIVATION_CLIPPED_RELU: return x > 0 && x <= f.coef ? dy : 0;
    case CUDNN_ACTIVATION_ELU: return x >= 0 ? dy : dy * (y + f.coef);
    case CUDNN_ACTIVATION_SWISH: {
      const double gate = sigmoid(f.coef * x);
      return dy * (gate + f.coef * x * gate * (1 - gate));
    }
    default: return dy;
  }
}
// [gradient]

}  // namespace tierdnn::tier0
