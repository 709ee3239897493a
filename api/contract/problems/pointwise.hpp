/// @file
/// A graph's pointwise nodes, as the tiers see them.
#pragma once

#include "api/contract/views.hpp"
#include "api/include/cudnn/graph_modes.h"

namespace tierdnn {

// [chain]
struct ChainStep {
  enum class Kind { function, constant, bernoulli, uniform, normal };

  Kind kind = Kind::function;
  cudnnPointwiseMode_t mode = CUDNN_POINTWISE_IDENTITY;
  cudnnDataType_t type = CUDNN_DATA_FLOAT;  ///< The result is rounded to this, as if it had been stored.
  int x = 0, b = 0, t = 0;                  ///< The operands' numbers. A gradient's dy is b.
  double coef = 0;  ///< A constant, a probability, an index's axis, ReLU's leak, ELU's scale or a beta.
  double low = 0, high = std::numeric_limits<double>::infinity();  ///< Where ReLU bends.
  bool propagate_nan = true;                                       ///< In min, max and ReLU.

  bool operator==(const ChainStep&) const = default;
};

/// A small program that gives each element of y. Its values are numbered: first the inputs, then each step's result.
struct PointwiseChain {
  static constexpr const char* operation = "pointwise";
  static constexpr int most_inputs = 7, most_steps = 16;

  int input_count = 0, step_count = 0;
  std::array<Tensor, most_inputs> inputs{};  ///< Of any type, and to be broadcast to y's shape. One may be y.
  std::array<ChainStep, most_steps> steps{};
  Tensor seed, offset;  ///< For the random steps, 8 bytes each.
  Tensor y;             ///< The last step's result.

  bool operator==(const PointwiseChain&) const = default;
};
// [chain]

}  // namespace tierdnn
