/// @file
/// The transform, which spreading is made of too.
#pragma once

#include "api/entry/operation.hpp"

namespace tierdnn {

void transform(cudnnHandle_t handle, const void* alpha, const Tensor& x, const void* beta, const Tensor& y);

}  // namespace tierdnn
