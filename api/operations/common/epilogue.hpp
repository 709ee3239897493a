/// @file
/// An epilogue's share of its problem's validation, arguments and description.
#pragma once

#include "api/contract/epilogue.hpp"
#include "api/operations/common/operation.hpp"

namespace tierdnn {

/// What messages and problem lines call a step, and its operand.
const char* step_name(int index);

/// Checks the steps, and that sums of products of `factor`'s type can be stored in the result.
void validate_epilogue(const Epilogue& epilogue, const Tensor& factor, const Tensor& result);

/// Adds the epilogue's own to the problem's other tensors.
Arguments epilogue_arguments(Epilogue& epilogue, const Tensor& result, std::vector<Operand> others);

/// A first step that has the result's own name is beta.
void describe_epilogue(ProblemLine& line, const Epilogue& epilogue, const Tensor& result);

}  // namespace tierdnn
