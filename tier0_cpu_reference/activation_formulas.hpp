/// @file
/// The activation functions and their gradients. Tier 0 has its own, so that it can judge the other tiers'.
#pragma once

#include <cmath>
#include <numbers>

#include "api/contract/problems/activation.hpp"

namespace tierdnn::tier0 {

inline double sigmoid(double x) { return 1 / (1 + std::exp(-x)); }

// [gelu]
/// The standard normal distribution: its density at x, and the share of it that lies below x.
inline double normal_pdf(double x) { return std::exp(-x * x / 2) / std::sqrt(2 * std::numbers::pi); }
inline double normal_cdf(double x) { return std::erfc(-x / std::numbers::sqrt2) / 2; }

/// GPT-2's stand-in for that share is (1 + tanh(u)) / 2, with this u. That equals sigmoid(2 u), which cancels nothing.
inline double gelu_u(double x) { return std::sqrt(2 / std::numbers::pi) * (x + 0.044715 * x * x * x); }
// [gelu]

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
    case TIERDNN_ACTIVATION_GELU: return x * normal_cdf(x);
    case TIERDNN_ACTIVATION_GELU_TANH: return x * sigmoid(2 * gelu_u(x));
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
    case TIERDNN_ACTIVATION_GELU: return dy * (normal_cdf(x) + x * normal_pdf(x));
    case TIERDNN_ACTIVATION_GELU_TANH: {
      const double gate = sigmoid(2 * gelu_u(x)), bend = 2 * x * gate * (1 - gate);
      return dy * (gate + std::sqrt(2 / std::numbers::pi) * (bend + bend * 3 * 0.044715 * x * x));
    }
    default: return dy;
  }
}
// [gradient]

}  // namespace tierdnn::tier0
