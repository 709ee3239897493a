/// @file
/// The validation, arguments and description of arithmetic on whole tensors.
#pragma once

#include "api/contract/problems/tensor_operations.hpp"
#include "api/operations/common/operation.hpp"

namespace tierdnn {

constexpr bool is_unary(const BinaryOperation& f) {
  return f.op == CUDNN_OP_TENSOR_SQRT || f.op == CUDNN_OP_TENSOR_NOT;
}

}  // namespace tierdnn
