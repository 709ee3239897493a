#include "api/runtime/execute.hpp"

#include "api/runtime/staging.hpp"
#include "api/runtime/trace.hpp"
#include "api/runtime/verify/verify.hpp"

namespace tierdnn {

// [execute]
void execute(Handle& handle, const Plan& plan, const Bindings& bindings, void* workspace) {
  AnyProblem problem = plan.problem.bound_to(bindings);
  Staging staging(handle, problem, {workspace, plan.workspace_bytes});
  const auto run = [&] { run_rung(handle, *plan.rung, problem, {staging.workspace(), plan.workspace_bytes}); };
  const auto run_traced = [&] { run_and_trace(handle, plan, problem, std::ref(run)); };
  handle.verifier.is_on() ? run_and_verify(handle, problem, *plan.rung, run_traced) : run_traced();
  staging.write_back();
}
// [execute]

void run_rung(Handle& handle, const Rung& rung, const AnyProblem& problem, Workspace workspace) {
  const Context context = handle.context(workspace.data);
  const auto work = [&] { rung.run(problem.fields(), context); };
  // The checks follow only code that was compiled for them.
  if (handle.tier() == 0 || handle.module().watch == nullptr || is_registered(rung)) return work();

  simt::checked::Watch watch{{{"the workspace", workspace.data, workspace.bytes}},
                             handle.profile ? &*handle.profile : nullptr,
                             handle.step_limit};
  for (const Operand& operand : problem.operands()) {
    const Tensor& tensor = *operand.tensor;
    watch.buffers.push_back({tensor.name, tensor.data, static_cast<std::size_t>(tensor.span_bytes()), operand.written});
  }
  handle.module().watch(watch, work);
}

}  // namespace tierdnn
