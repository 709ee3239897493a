/// @file
/// Small facts about shapes, layouts and types that validation and tracing share.
#pragma once

#include "api/contract/packing.hpp"
#include "api/contract/point.hpp"
#include "api/contract/tensor.hpp"

namespace tierdnn {

/// A packed NCHW tensor. For the buffers that have no descriptor.
Tensor packed(const char* name, cudnnDataType_t type, const Shape& shape, const void* data);

/// The same elements, with axes of size 1 after the last until there are `rank`.
Tensor with_trailing_axes(Tensor tensor, int rank);

/// The same, with the new axes before the first.
Tensor with_leading_axes(Tensor tensor, int rank);

/// Folds the axes from `first_axis` on, at most three, into a point. Those that are absent get `filler`.
Point to_point(const Shape& shape, int first_axis, int filler);

/// Undoes to_point().
Shape last_axes(Point point, int rank);

/// The type that the descriptor was set with, which for vectors is not the elements'.
cudnnDataType_t declared_type(const Tensor& tensor);

/// As in a problem line, or null for a type that TierDNN lacks.
const char* type_name(cudnnDataType_t type);

}  // namespace tierdnn
