/// @file
/// Running a plan on the pointers of one call.
#pragma once

#include "api/runtime/handle.hpp"

namespace tierdnn {

/// Stages, runs, traces and verifies. The pointers must be null, equal and aligned as those that the plan was made for
/// were, and the scalars 0 or 1 where those were. The workspace has the plan's size, and is aligned to 16 bytes.
void execute(Handle& handle, const Plan& plan, const Bindings& bindings, void* workspace);

/// Runs the rung alone. On the checked device, its kernels may touch nothing but the operands, this workspace and its
/// scratch.
void run_rung(Handle& handle, const Rung& rung, const AnyProblem& problem, Workspace workspace);

}  // namespace tierdnn
