/// @file
/// The reshapes' geometry, validation, arguments and description.
#pragma once

#include "api/contract/problems/reshape.hpp"
#include "api/operations/common/operation.hpp"

namespace tierdnn {

/// Refuses any rank but 4, and sizes past 2^30.
Point image_size(const Tensor& x);

/// From the start of the first of `count` boxes to the end of the last.
Point extent(Point count, Point stride, Point box);

Tiling tiling_of(const Tensor& images, Point window, Point stride);
Shape windows_shape(const Tiling& t);

}  // namespace tierdnn
