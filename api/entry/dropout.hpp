/// @file
/// The dropout descriptor, which recurrent networks also take.
#pragma once

#include "api/contract/problems/dropout.hpp"
#include "api/entry/tensor.hpp"
#include "api/runtime/dispatch.hpp"

struct cudnnDropoutStruct : tierdnn::Descriptor<tierdnn::Dropout> {
  unsigned long long seed = 0;
};

namespace tierdnn {

/// Its states have no data if none were given, which programs do for a rate of 0.
inline Dropout dropout_of(cudnnDropoutDescriptor_t dropoutDesc) { return settings_of(dropoutDesc, "dropout"); }

}  // namespace tierdnn
