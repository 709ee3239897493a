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
};

struct ActivationForward {
  static constexpr const char* operation = "activation_forward";
  Activation f;
  Tensor x, y;
  Blend blend;
};

struct ActivationBackward {
  static constexpr const char* operation = "activation_backward";
  Activation f;
  Tensor x, y, dy, dx;
  Blend blend;
};

}  // namespace tierdnn
