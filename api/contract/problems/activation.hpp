/// @file
/// Activation, as the tiers see it.
#pragma once

#include "api/contract/blend.hpp"
#include "api/contract/views.hpp"

namespace tierdnn {

struct Activation {
  cudnnActivationMode_t mode;
  bool propagate_nan;
  double coef;  ///< Clipped ReLU's ceiling, ELU's scale or swish's beta.

  bool operator==(const Activation&) const = default;
};

struct ActivationForward {
  static constexpr const char* operation = "activation_forward";
  Activation f;
  Tensor x, y;
  Blend blend;

  bool operator==(const ActivationForward&) const = default;
};

struct ActivationBackward {
  static constexpr const char* operation = "activation_backward";
  Activation f;
  Tensor x, y, dy, dx;
  Blend blend;

  bool operator==(const ActivationBackward&) const = default;
};

}  // namespace tierdnn
