/// @file
/// Softmax, as the tiers see it. It always runs along C: by instance, C is a whole image and S is 1.
#pragma once

#include "api/contract/blend.hpp"
#include "api/contract/views.hpp"

namespace tierdnn {

struct SoftmaxForward {
  static constexpr const char* operation = "softmax_forward";
  cudnnSoftmaxAlgorithm_t algorithm;
  Planes planes;
  Tensor x, y;
  Blend blend;

  bool operator==(const SoftmaxForward&) const = default;
};

struct SoftmaxBackward {
  static constexpr const char* operation = "softmax_backward";
  cudnnSoftmaxAlgorithm_t algorithm;
  Planes planes;
  Tensor y, dy, dx;
  Blend blend;

  bool operator==(const SoftmaxBackward&) const = default;
};

}  // namespace tierdnn
