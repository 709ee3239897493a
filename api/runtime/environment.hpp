/// @file
/// The variables that set up a new handle.
#pragma once

#include "api/runtime/handle.hpp"

namespace tierdnn {

/// Refuses a value that it does not understand, and says which are valid.
void apply_environment(Handle& handle);

}  // namespace tierdnn
