/// @file
/// Activation's validation, arguments and description.
#pragma once

#include "api/contract/problems/activation.hpp"
#include "api/operations/common/operation.hpp"

namespace tierdnn {

/// As in a problem line.
const char* activation_name(cudnnActivationMode_t mode);

void describe_activation(ProblemLine& line, const Activation& f, const char* key = "mode");

}  // namespace tierdnn
