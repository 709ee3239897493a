#include "api/runtime/dispatch.hpp"

#include <algorithm>
#include <limits>
#include <map>
#include <memory>
#include <utility>

#include <fmt/compile.h>

#include "api/runtime/errors.hpp"
#include "api/runtime/problem_line.hpp"
#include "api/runtime/staging.hpp"
#include "api/runtime/trace.hpp"
#include "api/runtime/verify/verify.hpp"

namespace tierdnn {
namespace {

/// Catches a stride of 0, and more elements than cells. Telling every overlap from an interleaving is too hard.
bool overlaps_itself(const Tensor& tensor) {
  for (int axis = 0; axis < tensor.shape.rank; ++axis) {
    if (tensor.shape[axis] > 1 && tensor.strides[axis] == 0) return true;
  }
  return tensor.elements() > tensor.span_bytes() / size_of(tensor.type);
}

/// The program's own rungs come before the library's choice, unless that was forced. Queries leave them out, so that
/// a workspace always suits the rung that would take a declined call.
void offer_to_registered(const Handle& handle, const Call& call, Choice& choice) {
  bool taken = false;
  for (const RegisteredRung& own : handle.registered) {
    if (own.about().tier != handle.tier() || own.record().operation != call.operation) continue;
    if (choice.rung->info.name == handle.forced_rung()) return;
    if (const char* reason = own.reason_to_decline(call, handle.stream)) {
      choice.declined.push_back({&own.record(), reason});
    } else if (!std::exchange(taken, true) || own.about().name == handle.forced_rung()) {
      choice.rung = &own.record();
      choice.workspace_bytes = 0;
    }
  }
}

// [choose]
Choice ask_the_ladder(Handle& handle, const Call& call, std::size_t workspace_limit) {
  const Context context = handle.context();
  const std::vector<const Rung*> ladder = handle.ladder(call.operation);
  // A forced rung goes first, then the family that the caller's algorithm names, then the rest; each by cost.
  const auto turn_of = [&](const Rung* rung) {
    if (rung->info.name == handle.forced_rung()) return 0;
    return rung != ladder.back() && rung->info.algorithm == call.algorithm ? 1 : 2;
  };

  Choice choice;
  for (int turn = 0; turn < 3; ++turn) {
    std::multimap<double, const Rung*> by_cost;
    for (const Rung* rung : ladder) {
      if (turn_of(rung) != turn) continue;
      if (turn == 2 && rung->info.on_request) {
        choice.declined.push_back({rung, "it runs only when its name or its algorithm is given"});
      } else if (const char* reason = rung->applies(call.problem, context).reason_to_decline) {
        choice.declined.push_back({rung, reason});
      } else {
        by_cost.emplace(estimated_cost(*rung, call, context), rung);
      }
    }
    for (const auto& [cost, rung] : by_cost) {
      choice.rung = rung;
      choice.workspace_bytes = rung->workspace_bytes(call.problem, context);
      if (choice.workspace_bytes <= workspace_limit) return choice;
      choice.declined.push_back({rung, "the workspace is too small"});
    }
  }
  return choice;
}
// [choose]

/// The call and the handle's settings, as a key. Tensors go in as bytes, which is quicker than text and omits nothing.
std::string situation_of(const Handle& handle, const Call& call, std::size_t limit) {
  ProblemLine options;
  call.describe(options);
  fmt::memory_buffer key;
  const auto append = [&](const auto&... values) {
    (key.append(std::string_view(reinterpret_cast<const char*>(&values), sizeof values)), ...);
  };
  fmt::format_to(fmt::appender(key), FMT_COMPILE("{}|{}|{}|"), call.operation, options.text(), handle.forced_rung());
  append(handle.tier(), handle.device_kind(), call.algorithm.value_or(-1), limit);
  for (const Operand& operand : call.operands) {
    const Tensor& tensor = *operand.tensor;
    const auto shares_data = [&](const Operand& other) { return other.tensor->data == tensor.data; };
    append(tensor.type, tensor.lanes, tensor.shape.rank, tensor.data == nullptr,
           reinterpret_cast<std::uintptr_t>(tensor.data) % 16, std::ranges::count_if(call.operands, shares_data));
    for (int axis = 0; axis < tensor.shape.rank; ++axis) append(tensor.shape[axis], tensor.strides[axis]);
  }
  return fmt::to_string(key);
}

// [recall]
/// A rung whose answer may change is asked once more, so that it never gets a call that it would decline.
bool still_holds(const Choice& choice, const Call& call, const Context& context) {
  const Rung& rung = *choice.rung;
  return !rung.info.ask_every_call || (!rung.applies(call.problem, context).reason_to_decline &&
                                       rung.workspace_bytes(call.problem, context) == choice.workspace_bytes);
}
// [recall]

}  // namespace

double estimated_cost(const Rung& rung, const Call& call, const Context& context) {
  return rung.cost(call.problem, context);
}

Choice choose(Handle& handle, const Call& call, std::size_t workspace_limit) {
  std::string situation = situation_of(handle, call, workspace_limit);
  std::optional<Choice> choice = handle.past_choices.find(situation);
  if (!choice || !still_holds(*choice, call, handle.context())) {
    choice = ask_the_ladder(handle, call, workspace_limit);
    handle.past_choices.remember(std::move(situation), *choice);
  }
  return std::move(*choice);
}

Workspace check_memory(const Call& call) {
  for (const Operand& operand : call.operands) {
    const Tensor& tensor = *operand.tensor;
    require(tensor.data != nullptr || operand.optional, "{} is null", tensor.name);
    require(reinterpret_cast<std::uintptr_t>(tensor.data) % size_of(tensor.type) == 0,
            "{} is not aligned to its {}-byte elements", tensor.name, size_of(tensor.type));
    require(!operand.written || !overlaps_itself(tensor),
            "{} is written, but its strides put two elements in one place", tensor.name);
  }
  Workspace workspace = call.workspace;
  const bool usable = workspace.data != nullptr && std::align(16, 1, workspace.data, workspace.bytes) != nullptr;
  return usable ? workspace : Workspace{};
}

// [dispatch]
void dispatch(cudnnHandle_t raw_handle, const Call& call) {
  Handle& handle = handle_of(raw_handle);
  const Workspace workspace = check_memory(call);
  Choice choice = choose(handle, call, workspace.bytes);
  offer_to_registered(handle, call, choice);

  Staging staging(handle, call.operands, {workspace.data, choice.workspace_bytes});
  const auto run = [&] { handle.run(*choice.rung, call, {staging.workspace(), choice.workspace_bytes}); };
  const auto run_traced = [&] { run_and_trace(handle, call, choice, run); };
  handle.verifies() ? run_and_verify(handle, call, *choice.rung, run_traced) : run_traced();
  staging.write_back();
  handle.last_choice = std::move(choice);
}
// [dispatch]

}  // namespace tierdnn
