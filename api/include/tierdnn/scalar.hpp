/// @file
/// The activations and their derivatives, for one number on the host.
#pragma once

#include <algorithm>
#include <cmath>
#include <concepts>
#include <numbers>
#include <type_traits>

namespace tierdnn {
inline namespace v0 {
namespace scalar {

/// `1 / (1 + exp(-x))`
template <std::floating_point Real>
Real sigmoid(Real x) {
  return 1 / (1 + std::exp(-x));
}

/// Sigmoid's slope at x.
template <std::floating_point Real>
Real sigmoid_derivative(Real x) {
  return sigmoid(x) * sigmoid(-x);
}

/// `max(x, 0)`
template <std::floating_point Real>
Real relu(Real x) {
  return std::max(x, Real{0});
}

/// It is 0 at 0.
template <std::floating_point Real>
Real relu_derivative(Real x) {
  return x > 0 ? 1 : 0;
}

/// The hyperbolic tangent.
template <std::floating_point Real>
Real tanh(Real x) {
  return std::tanh(x);
}

/// The hyperbolic tangent's slope at x.
template <std::floating_point Real>
Real tanh_derivative(Real x) {
  return 1 - std::tanh(x) * std::tanh(x);
}

/// `min(max(x, 0), ceiling)`
template <std::floating_point Real>
Real clipped_relu(Real x, std::type_identity_t<Real> ceiling) {
  return std::min(relu(x), ceiling);
}

/// It is 0 at 0, and 1 at the ceiling.
template <std::floating_point Real>
Real clipped_relu_derivative(Real x, std::type_identity_t<Real> ceiling) {
  return x > 0 && x <= ceiling ? 1 : 0;
}

/// `x`, or `depth * (exp(x) - 1)` below 0.
template <std::floating_point Real>
Real elu(Real x, std::type_identity_t<Real> depth = 1) {
  return x >= 0 ? x : depth * std::expm1(x);
}

/// It is 1 at 0.
template <std::floating_point Real>
Real elu_derivative(Real x, std::type_identity_t<Real> depth = 1) {
  return x >= 0 ? 1 : depth * std::exp(x);
}

/// `x * sigmoid(slope * x)`
template <std::floating_point Real>
Real swish(Real x, std::type_identity_t<Real> slope = 1) {
  return x * sigmoid(slope * x);
}

/// Swish's slope at x.
template <std::floating_point Real>
Real swish_derivative(Real x, std::type_identity_t<Real> slope = 1) {
  return sigmoid(slope * x) + slope * x * sigmoid_derivative(slope * x);
}

/// x times the share of the standard normal distribution that lies below it.
template <std::floating_point Real>
Real gelu(Real x) {
  return x * std::erfc(-x / std::numbers::sqrt2_v<Real>) / 2;
}

/// GELU's slope at x.
template <std::floating_point Real>
Real gelu_derivative(Real x) {
  const Real z = x / std::numbers::sqrt2_v<Real>;
  return std::erfc(-z) / 2 + z * std::exp(-z * z) * std::numbers::inv_sqrtpi_v<Real>;
}

/// `x * (1 + tanh(sqrt(2 / pi) * (x + 0.044715 * x^3))) / 2`
template <std::floating_point Real>
Real gelu_tanh(Real x) {
  const Real scale = std::sqrt(8 / std::numbers::pi_v<Real>), cubic = 0.044715;
  return x * sigmoid(scale * (x + cubic * x * x * x));
}

/// The slope of GELU's tanh form at x.
template <std::floating_point Real>
Real gelu_tanh_derivative(Real x) {
  const Real scale = std::sqrt(8 / std::numbers::pi_v<Real>), cubic = 0.044715;
  const Real u = scale * (x + cubic * x * x * x), bend = x * sigmoid_derivative(u);
  return sigmoid(u) + scale * (bend + 3 * cubic * bend * x * x);
}

}  // namespace scalar
}  // namespace v0
}  // namespace tierdnn
