/// @file
/// The activation descriptor, which fused operations also take.
#pragma once

#include "api/contract/problems/activation.hpp"
#include "api/entry/operation.hpp"

struct cudnnActivationStruct : tierdnn::Descriptor<tierdnn::Activation> {
  double swish_beta = 1;
};

namespace tierdnn {

Activation activation_of(cudnnActivationDescriptor_t activationDesc);

void describe_activation(ProblemLine& line, const Activation& f, const char* key = "mode");

}  // namespace tierdnn
