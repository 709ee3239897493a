#include "api/entry/graph/records.hpp"

#include <cerrno>

#include <fmt/format.h>

#include "api/entry/graph/json.hpp"
#include "api/graph/drawing.hpp"
#include "api/runtime/trace.hpp"

namespace tierdnn::backend {
namespace {

void add_lengths(const graph::Graph& graph, CallRecord& call) {
  struct Bound {
    const char *port, *tensor;
    int axis_from_end;
  };
  for (const graph::Node& node : graph.nodes) {
    for (const auto [port, tensor, back] :
         {Bound{"m_lengths", "a", 2}, Bound{"n_lengths", "b", 1}, Bound{"k_lengths", "a", 1},
          Bound{"query_lengths", "q", 2}, Bound{"key_lengths", "k", 2}}) {
      if (!node.has(port)) continue;
      const Shape& shape = graph.values[node[tensor]].layout.shape;
      call.lengths.emplace_back(graph.values[node[port]].uid, shape[shape.rank - back]);
    }
  }
}

/// Processes that run the same graph write the same text, so the first may keep the file.
void write_once(const std::string& path, const std::string& text) {
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(std::fopen(path.c_str(), "wxe"), std::fclose);
  if (!file && errno == EEXIST) return;
  require(file != nullptr, "TIERDNN_GRAPHS's {} cannot be written: {}", path, std::strerror(errno));
  write_line(file.get(), path.c_str(), text);
}

}  // namespace

std::string record_graph(const Object& plan, const graph::Executable::Variant& variant) {
  const char* folder = std::getenv("TIERDNN_GRAPHS");
  if (folder == nullptr || *folder == '\0') return "";
  const graph::Graph& graph = *plan.executable->graph;
  const graph::Step& lead = variant.program.steps[variant.program.lead()];

  CallRecord call{.lead = lead.problem.line().text(), .rung = lead.plan->rung->info.name};
  for (std::size_t i = 0; i < graph.values.size(); ++i) {
    if (graph.values[i].by_value) call.scalars.emplace_back(graph.values[i].uid, variant.passed[i].scalar);
  }
  for (const graph::Step& step : variant.program.steps) call.problems.push_back(step.problem.line().text());
  add_lengths(graph, call);

  // Calls that differ only in their scalars share a name.
  const std::string drawing = drawing_of(graph, variant.program, variant.target.tier);
  const std::size_t hash = std::hash<std::string>()(drawing + save_plan(plan));
  const std::string name = fmt::format("{}-{:08x}", lead.problem.operation().name, static_cast<std::uint32_t>(hash));
  write_once(fmt::format("{}/{}.dot", folder, name), drawing);
  write_once(fmt::format("{}/{}.json", folder, name), save_plan(plan, &call));
  return name;
}

}  // namespace tierdnn::backend
