/// @file
/// The transform, for the rungs of other primitives that begin or end with one.
#pragma once

#include "api/contract/problems/tensor_operations.hpp"
#include "api/contract/rung.hpp"

namespace tierdnn::tier2 {

/// A default Tensor as x reads as zeros.
void copy(const TransformTensor& p, const Context& context);

/// For an x whose layout may differ from y's.
void copy_by_tiles_or_vectors(const TransformTensor& p, const Context& context);

}  // namespace tierdnn::tier2
