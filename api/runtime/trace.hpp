/// @file
/// Tells those who are watching about a call: TIERDNN_TRACE, `tierdnn run`'s summary, and NVIDIA's profilers.
#pragma once

#include "api/runtime/handle.hpp"

namespace tierdnn {

/// Where a time is wanted it waits for `run`, unless a CUDA graph is being captured.
void run_and_trace(Handle& handle, const Plan& plan, const AnyProblem& problem, const std::function<void()>& run);

/// One write for the whole line, so that threads and processes do not interleave. If it cannot be written, the
/// call fails with a message that gives the file's `name`.
void write_line(std::FILE* file, const char* name, const std::string& line);

}  // namespace tierdnn
