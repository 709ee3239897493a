/// @file
/// From a validated call to the rung that runs it.
#pragma once

#include <cstdint>

#include "api/runtime/call.hpp"
#include "api/runtime/handle.hpp"

namespace tierdnn {

/// For a size query, where the caller will provide whatever is asked for.
inline constexpr std::size_t unlimited = SIZE_MAX;

/// The estimate of a rung that applies. One that gives none comes last.
double estimated_cost(const Rung& rung, const Call& call, const Context& context);

/// The best rung that applies and whose workspace fits. There always is one, since tiers 0 and 1 never decline.
Choice choose(Handle& handle, const Call& call, std::size_t workspace_limit);

/// Refuses pointers that no tier could use. Returns the aligned part of the workspace.
Workspace check_memory(const Call& call);

/// Checks the memory, chooses, stages, runs, traces and verifies.
void dispatch(cudnnHandle_t handle, const Call& call);

}  // namespace tierdnn
