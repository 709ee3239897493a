#include "api/graph/executable.hpp"

#include <cstring>

#include "api/runtime/dispatch.hpp"
#include "api/runtime/execute.hpp"
#include "api/runtime/summary.hpp"

namespace tierdnn::graph {
namespace {

/// A scalar that changes at every call must not fill memory.
constexpr std::size_t most_variants = 8;

bool is_in_memory(const Value& value) { return !value.is_virtual && !value.by_value; }

/// For each value, and null for a virtual one.
std::vector<std::byte*> addresses_in(const Pack& pack, const Graph& graph) {
  std::vector<std::byte*> addresses(graph.values.size());
  for (std::size_t i = 0; i < addresses.size(); ++i) {
    const Value& value = graph.values[i];
    if (value.is_virtual) continue;
    const auto found = std::ranges::lower_bound(pack.pointers, value.uid, {}, &std::pair<std::int64_t, void*>::first);
    require(found != pack.pointers.end() && found->first == value.uid, "the pack has no pointer for tensor {}",
            value.uid);
    require(found->second != nullptr, "the pack's pointer for tensor {} is null", value.uid);
    if (!value.by_value && reinterpret_cast<std::uintptr_t>(found->second) % value.element_bytes() != 0) {
      refuse(CUDNN_STATUS_BAD_PARAM_MISALIGNED_POINTER, "tensor {} is not aligned to its {}-byte elements", value.uid,
             value.element_bytes());
    }
    addresses[i] = static_cast<std::byte*>(found->second);
  }
  return addresses;
}

std::vector<Passed> passed_at(const std::vector<std::byte*>& addresses, const Graph& graph) {
  std::vector<Passed> passed(addresses.size());
  for (ValueId id = 0; id < std::ssize(passed); ++id) {
    const Value& value = graph.values[id];
    if (value.by_value) std::memcpy(&passed[id].scalar, addresses[id], value.element_bytes());
    if (!is_in_memory(value)) continue;
    passed[id].misalignment = static_cast<int>(reinterpret_cast<std::uintptr_t>(addresses[id]) % 16);
    for (ValueId other = 0; value.writer != none && other < std::ssize(passed); ++other) {
      if (other == id || addresses[other] != addresses[id] || !is_in_memory(graph.values[other])) continue;
      require(graph.values[other].writer == none, "tensors {} and {} are both written, but have one address", value.uid,
              graph.values[other].uid);
      passed[other].shares = id;
    }
  }
  return passed;
}

/// cudnn-frontend executes a graph that it has loaded with one dummy pointer, and throws the capture away.
/// No real call puts three tensors in one place, when one is written and one is a product's or a norm's input.
bool is_a_warm_up(Handle& handle, const std::vector<std::byte*>& addresses, const Graph& graph) {
  for (std::size_t output = 0; output < addresses.size(); ++output) {
    if (graph.values[output].writer == none || addresses[output] == nullptr) continue;
    if (std::ranges::count(addresses, addresses[output]) < 3) continue;
    for (std::size_t i = 0; i < addresses.size(); ++i) {
      const auto is_pointwise = [&](int reader) { return graph.nodes[reader].is_pointwise(); };
      if (i == output || addresses[i] != addresses[output] ||
          std::ranges::all_of(graph.values[i].readers, is_pointwise))
        continue;
      return handle.gpu() && handle.gpu()->capturing(handle.stream);
    }
  }
  return false;
}

void run_steps(Handle& handle, const Executable::Variant& variant, const std::vector<std::byte*>& addresses,
               std::byte* workspace) {
  const Program& program = variant.program;
  for (std::size_t i = 0; i < program.steps.size(); ++i) {
    Bindings bindings = variant.places[i];
    for (void*& pointer : bindings.pointers) {
      if (pointer == nullptr) continue;
      const auto [buffer, offset] = Place::of(pointer);
      pointer = buffer < program.first_temporary
                    ? addresses[buffer] + (offset - variant.passed[buffer].misalignment)
                    : workspace + program.temporaries[buffer - program.first_temporary].workspace_offset + offset;
    }
    const Step& step = program.steps[i];
    std::shared_ptr<const Plan> plan = step.plan;
    if (!handle.registered.empty() || plan->rung->info.ask_every_call) {
      plan = handle.plans.plan_for(handle, step.problem.bound_to(bindings),
                                   {plan->workspace_bytes, {}, false, plan->request.rung});
    }
    if (!handle.dry_run) execute(handle, *plan, bindings, workspace + step.workspace_offset);
    if (i == program.lead()) handle.last_plan = std::move(plan);
  }
}

/// For a program that needs more workspace than its plan asked for: on another tier, say, or with a scalar that rules
/// out a fusion.
void with_own_workspace(Handle& handle, std::size_t bytes, const std::function<void(void*)>& work) {
  if (handle.device().properties().is_gpu) return handle.module().with_scratch(handle.stream, bytes, work);
  handle.forbid_capture("a call that runs on the CPU");
  work(allocate(handle.host(), bytes).get());
}

}  // namespace

// [variant]
std::shared_ptr<const Executable::Variant> Executable::variant_for(Handle& handle, std::vector<Passed> passed,
                                                                   const Recorder& record) const {
  const Target target(handle);
  const std::scoped_lock lock(mutex_);
  for (const auto& known : variants_) {
    if (known->target == target && known->passed == passed) return known;
  }
  Program program = lower(*graph, {target.tier == 2, engine.is_strict()}, passed);
  plan_steps(program, engine.rung, [&](const AnyProblem& problem, const Request& request) {
    return handle.plans.plan_for(handle, problem, request);
  });
  const auto made = std::make_shared<Variant>(Variant{target, std::move(passed), std::move(program)});
  for (const Step& step : made->program.steps) made->places.push_back(step.problem.bindings());
  made->record = record(*made);
  variants_.insert(variants_.begin(), made);
  if (variants_.size() > most_variants) variants_.pop_back();
  return made;
}
// [variant]

void Executable::run(Handle& handle, const Pack& pack, const Recorder& record) const {
  const std::vector<std::byte*> addresses = addresses_in(pack, *graph);
  if (is_a_warm_up(handle, addresses, *graph)) {
    throw ExpectedRefusal(CUDNN_STATUS_BAD_PARAM, "three tensors have one address, as in cudnn-frontend's warm-up");
  }
  require(pack.workspace != nullptr || engine.workspace_bytes == 0,
          "the workspace is null, but the plan needs {} bytes", engine.workspace_bytes);
  const std::shared_ptr<const Variant> variant = variant_for(handle, passed_at(addresses, *graph), record);

  const auto work = [&](void* workspace) {
    run_steps(handle, *variant, addresses, static_cast<std::byte*>(workspace));
  };
  const Workspace given = aligned_part({pack.workspace, engine.workspace_bytes});
  const std::size_t needed = variant->program.workspace_bytes;
  needed <= given.bytes || handle.dry_run ? work(given.data) : with_own_workspace(handle, needed, work);
  if (!variant->record.empty()) Summary::count_graph(variant->record);
}

}  // namespace tierdnn::graph
