/// @file
/// The activation descriptor, which fused operations also take.
#pragma once

#include "api/contract/problems/activation.hpp"
#include "api/entry/tensor.hpp"
#include "api/runtime/dispatch.hpp"

struct cudnnActivationStruct : tierdnn::Descriptor<tierdnn::Activation> {
  double swish_beta = 1;
};

namespace tierdnn {

Activation activation_of(cudnnActivationDescriptor_t activationDesc);

}  // namespace tierdnn
