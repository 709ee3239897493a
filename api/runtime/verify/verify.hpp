/// @file
/// TIERDNN_VERIFY: repeating a call on tier 0, and looking for the first infinity and the first NaN.
#pragma once

#include "api/runtime/handle.hpp"

namespace tierdnn {

/// Calls `run`, and reports what is wrong with its results on standard error. They stay as `run` left them.
void run_and_verify(Handle& handle, const AnyProblem& problem, const Rung& rung, const std::function<void()>& run);

}  // namespace tierdnn
