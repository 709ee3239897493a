/// @file
/// The epilogue of a problem line, such as `beta=1 then=bias,relu,mul step2.scale=0.5`.
#pragma once

#include "tools/problems/trial.hpp"

namespace tierdnn::tools {

class LineEpilogue {
 public:
  /// Makes the result `name`, and each step's operand. The step `bias` adds a tensor of `bias_dims`.
  LineEpilogue(Trial& t, const char* name, const Dims& dims, const Dims& bias_dims, Trial::Options options);

  /// It points into this object.
  tierdnnEpilogue_t get() const { return {alpha_, beta_, static_cast<int>(steps_.size()), steps_.data()}; }

  Argument result{};

 private:
  double alpha_, beta_;
  std::vector<tierdnnPointwise_t> steps_;
};

}  // namespace tierdnn::tools
