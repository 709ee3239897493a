/// @file
/// The variables that set up a new handle.
#pragma once

#include "api/runtime/handle.hpp"

namespace tierdnn {

/// Null for "" and "0". A refusal calls the value `source`.
std::shared_ptr<std::FILE> open_trace(const std::string& where, const char* source);

/// Refuses a value that it does not understand, and says which are valid.
void apply_environment(Handle& handle);

}  // namespace tierdnn
