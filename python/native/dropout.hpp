/// @file
/// A series of dropout masks from Python, for dropout and recurrent networks.
#pragma once

#include "python/native/call.hpp"

namespace tierdnn::python {

/// The seed is a whole number, or an array of two int64 that the call advances. A backward pass needs none.
Dropout masks_of(Call& call, float rate, const Optional& seed);

}  // namespace tierdnn::python
