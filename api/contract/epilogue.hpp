/// @file
/// What happens to a sum between its accumulator and memory, in convolution and matmul.
#pragma once

#include "api/contract/problems/activation.hpp"

namespace tierdnn {

// [epilogue]
struct Pointwise {
  enum class Kind {
    add,        ///< value += scale * operand. The operand is not read if scale is 0.
    multiply,   ///< value *= scale * operand.
    activation  ///< value = f(value).
  };

  constexpr bool reads_operand() const { return kind == Kind::multiply || (kind == Kind::add && scale != 0); }

  Kind kind;
  Tensor operand;  ///< Of any float type and the result's rank, with its size or 1 on each axis. It may be the result.
  double scale = 1;
  Activation f;

  bool operator==(const Pointwise&) const = default;
};

/// result = steps(alpha * sum), rounded once to the result's own type.
struct Epilogue {
  static constexpr int most_steps = 6;

  constexpr const Pointwise* begin() const { return steps.data(); }
  constexpr const Pointwise* end() const { return steps.data() + count; }
  constexpr void append(const Pointwise& step) { steps[count++] = step; }

  double alpha = 1;
  int count = 0;
  std::array<Pointwise, most_steps> steps{};

  bool operator==(const Epilogue&) const = default;
};
// [epilogue]

}  // namespace tierdnn
