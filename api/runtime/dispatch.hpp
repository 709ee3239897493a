/// @file
/// cuDNN's classic calls and queries, in terms of plans.
#pragma once

#include "api/runtime/handle.hpp"

namespace tierdnn {

/// Plans the problem, unless the handle has a plan for it, and executes that.
void dispatch(cudnnHandle_t handle, const AnyProblem& problem, Workspace workspace = {},
              std::optional<int> algorithm = {});

/// Refuses pointers that no tier could use.
void check_memory(const AnyProblem& problem);

/// What is left of a workspace from its first multiple of 16 bytes on.
Workspace aligned_part(Workspace workspace);

/// What a call with this algorithm would use, whether or not its own family applies.
std::shared_ptr<const Plan> plan_for_query(Handle& handle, const AnyProblem& problem, std::optional<int> algorithm,
                                           std::size_t workspace_limit);

/// Rounded up to 256 bytes, since programs slice one workspace at multiples of the size that we report.
std::size_t reported_workspace(const Plan& plan);

inline std::size_t workspace_for(Handle& handle, const AnyProblem& problem, std::optional<int> algorithm = {}) {
  return reported_workspace(*plan_for_query(handle, problem, algorithm, unlimited));
}

}  // namespace tierdnn
