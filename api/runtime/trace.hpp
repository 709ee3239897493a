/// @file
/// The line that TIERDNN_TRACE writes for each call.
#pragma once

#include "api/runtime/call.hpp"
#include "api/runtime/handle.hpp"

namespace tierdnn {

/// Waits for `run`, to time it, unless a CUDA graph is being captured.
void run_and_trace(Handle& handle, const Call& call, const Choice& choice, const std::function<void()>& run);

}  // namespace tierdnn
