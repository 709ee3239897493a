/// @file
/// Arithmetic on whole tensors, as the tiers see it.
#pragma once

#include "api/contract/blend.hpp"
#include "api/contract/views.hpp"

namespace tierdnn {

struct AddTensor {
  static constexpr const char* operation = "add";
  Tensor a;  ///< To be broadcast to c's shape.
  Tensor c;
  Blend blend;
};

}  // namespace tierdnn
