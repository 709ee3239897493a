/// @file
/// The activations and their derivatives, for one number on the host.
#pragma once

#include <algorithm>
#include <cmath>
#include <concepts>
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

}  // namespace scalar
}  // namespace v0
}  // namespace tierdnn
