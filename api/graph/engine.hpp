/// @file
/// Engines are rungs: each fixes the rung of a graph's lead step, and whether its arithmetic must be strict.
#pragma once

#include "api/graph/lowering.hpp"
#include "api/runtime/handle.hpp"

namespace tierdnn::graph {

/// What planning needs of a handle. It is a copy, since a graph may outlive the handle or be planned on another thread.
struct Target {
  explicit Target(Handle& handle);
  bool operator==(const Target& other) const;

  int tier;
  const Module* module;
  simt::DeviceProperties device;
  std::string forced_rung;
};

// [engine]
struct Engine {
  /// Twice the rung's place on the lead step's ladder, counting from 1, plus 1 if it is strict. So engines 0 and 1
  /// leave the choice to the ladder.
  int index = 0;
  std::string_view rung;
  std::size_t workspace_bytes = 0;
  std::vector<cudnnBackendNumericalNote_t> notes;

  bool is_strict() const { return index % 2 == 1; }
};
// [engine]

/// Those worth a client's while, best first.
std::vector<Engine> offer_engines(const Graph& graph, const Target& target);

int engine_count(const Graph& graph, const Target& target);

/// Refuses one whose rung declines the graph.
Engine engine_at(const Graph& graph, const Target& target, std::int64_t index);

/// For a saved plan. Where this target lacks the rung or it declines, the ladder chooses.
Engine engine_named(const Graph& graph, const Target& target, std::string_view rung, bool strict);

/// Gives each step the plan that `planner` makes, and lays out the workspace.
void plan_steps(Program& program, std::string_view lead_rung,
                const std::function<std::shared_ptr<const Plan>(const AnyProblem&, const Request&)>& planner);

}  // namespace tierdnn::graph
