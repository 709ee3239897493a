/// @file
/// tierdnn/epilogue.h: the steps that follow a convolution or a matmul.
#pragma once

#include "api/contract/epilogue.hpp"
#include "api/include/tierdnn.h"

namespace tierdnn {

/// Null is the epilogue that does nothing. `with_axes` raises an operand to the result's rank.
/// For a result without data, as in a size query, the operands' pointers are ignored.
Epilogue epilogue_of(const tierdnnEpilogue_t* given, const Tensor& result, Tensor (*with_axes)(Tensor, int rank));

}  // namespace tierdnn
