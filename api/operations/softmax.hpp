/// @file
/// Softmax's validation, arguments and description.
#pragma once

#include "api/contract/problems/softmax.hpp"
#include "api/operations/common/operation.hpp"

namespace tierdnn {

/// Softmax by instance is softmax by channel over an image that has been flattened into its channels.
Planes softmax_rows(cudnnSoftmaxMode_t mode, const Shape& shape);

}  // namespace tierdnn
