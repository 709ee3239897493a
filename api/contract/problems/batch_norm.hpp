/// @file
/// Batch normalisation, as the tiers see it. Parameters and statistics are of the wide type, one for each channel.
#pragma once

#include "api/contract/problems/activation.hpp"

namespace tierdnn {

/// Per activation, every cell counts as a channel of its own and S is 1, so the tiers know only the spatial mode.
struct BatchNormProblem {
  Planes planes;
  double epsilon;
  Tensor x, scale;
  Blend blend;

  bool operator==(const BatchNormProblem&) const = default;
};

/// What follows the normalisation in the `Ex` calls.
struct Fusion {
  constexpr bool activates() const { return f.mode != CUDNN_ACTIVATION_IDENTITY; }

  Activation f{CUDNN_ACTIVATION_IDENTITY};
  Tensor before;  ///< The activation's input, in the reserve. It has no data where y is enough to give the slope.

  bool operator==(const Fusion&) const = default;
};

struct BatchNormInference : BatchNormProblem {
  static constexpr const char* operation = "batch_norm_inference";
  Tensor y, bias, mean, variance;

  bool operator==(const BatchNormInference&) const = default;
};

struct BatchNormTraining : BatchNormProblem {
  static constexpr const char* operation = "batch_norm_training";
  Tensor y, bias;
  double factor;
  Tensor running_mean, running_variance;  ///< Both may lack data,
  Tensor saved_mean, saved_inverse_std;   ///< and so may these,
  Tensor z;                               ///< and this.
  Fusion fusion;

  bool operator==(const BatchNormTraining&) const = default;
};

struct BatchNormBackward : BatchNormProblem {
  static constexpr const char* operation = "batch_norm_backward";
  Tensor dy, dx, dscale, dbias;
  Blend parameter_blend;
  Tensor saved_mean, saved_inverse_std;  ///< Both may lack data,
  Tensor dz;                             ///< and so may this.
  Tensor y;                              ///< Has data if the fusion activates.
  Fusion fusion;

  bool operator==(const BatchNormBackward&) const = default;
};

}  // namespace tierdnn
