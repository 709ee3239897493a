/// @file
/// An epilogue from Python, for convolution and matmul.
#pragma once

#include "python/native/call.hpp"

namespace tierdnn::python {

/// Each step is an activation, or "add" or "multiply" and an array. Arrays line up with the result's last axes.
std::vector<Pointwise> steps_of(Call& call, const nb::list& given, const Shape& result);

}  // namespace tierdnn::python
