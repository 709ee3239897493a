/// @file
/// The operations on whole tensors that other entry points are made of too.
#pragma once

#include "api/entry/tensor.hpp"
#include "api/runtime/dispatch.hpp"

namespace tierdnn {

void transform(cudnnHandle_t handle, const void* alpha, const Tensor& x, const void* beta, const Tensor& y);
void fill(cudnnHandle_t handle, const Tensor& y, double value);
void scale(cudnnHandle_t handle, const Tensor& y, double alpha);

}  // namespace tierdnn
