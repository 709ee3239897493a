#include "api/runtime/dispatch.hpp"

#include <memory>

#include "api/runtime/execute.hpp"

namespace tierdnn {
namespace {

/// Catches a stride of 0, and more elements than cells. Telling every overlap from an interleaving is too hard.
bool overlaps_itself(const Tensor& tensor) {
  for (int axis = 0; axis < tensor.shape.rank; ++axis) {
    if (tensor.shape[axis] > 1 && tensor.strides[axis] == 0) return true;
  }
  return tensor.elements() > tensor.span_bytes() / size_of(tensor.type);
}

}  // namespace

// [dispatch]
void dispatch(cudnnHandle_t raw_handle, const AnyProblem& problem, Workspace workspace, std::optional<int> algorithm) {
  Handle& handle = handle_of(raw_handle);
  check_memory(problem);
  workspace = aligned_part(workspace);
  std::shared_ptr<const Plan> plan = handle.plans.plan_for(handle, problem, {workspace.bytes, algorithm});
  if (!handle.dry_run) execute(handle, *plan, problem.bindings(), workspace.data);
  handle.last_plan = std::move(plan);
}
// [dispatch]

void check_memory(const AnyProblem& problem) {
  for (const Operand& operand : problem.operands()) {
    const Tensor& tensor = *operand.tensor;
    require(tensor.data != nullptr || operand.optional, "{} is null", tensor.name);
    require(reinterpret_cast<std::uintptr_t>(tensor.data) % size_of(tensor.type) == 0,
            "{} is not aligned to its {}-byte elements", tensor.name, size_of(tensor.type));
    require(!operand.written || !overlaps_itself(tensor),
            "{} is written, but its strides put two elements in one place", tensor.name);
  }
}

Workspace aligned_part(Workspace workspace) {
  const bool usable = workspace.data != nullptr && std::align(16, 1, workspace.data, workspace.bytes) != nullptr;
  return usable ? workspace : Workspace{};
}

std::shared_ptr<const Plan> plan_for_query(Handle& handle, const AnyProblem& problem, std::optional<int> algorithm,
                                           std::size_t workspace_limit) {
  // Programs count on algorithm 0 needing no workspace, whichever rung stands in for it, unless one is forced.
  const bool promised_none = algorithm == 0 && handle.forced_rung.empty();
  return handle.plans.plan_for(handle, problem, {promised_none ? 0 : workspace_limit, algorithm, true});
}

std::size_t reported_workspace(const Plan& plan) {
  return simt::divide_up(plan.workspace_bytes, simt::allocation_alignment) * simt::allocation_alignment;
}

}  // namespace tierdnn
