#include "api/graph/drawing.hpp"

#include <map>

#include <fmt/format.h>

namespace tierdnn::graph {
namespace {

std::string caption_of(const Value& value) {
  const char* type = value.type == CUDNN_DATA_BOOLEAN ? "bool"
                     : value.type == CUDNN_DATA_INT64 ? "int64"
                                                      : type_name(value.type);
  return value.by_value ? fmt::format("{} by value", type) : fmt::format("{} {}", type, value.layout.shape);
}

std::string boxes_of(const Graph& graph, const Program& program) {
  std::map<std::vector<int>, std::string> titles;
  for (const Step& step : program.steps) {
    titles[step.nodes] += fmt::format("{}: {}\\l", step.problem.operation().name, step.plan->rung->info.name);
  }
  std::string text;
  std::vector<bool> drawn(graph.nodes.size());  // A formula that is used twice is computed twice, but drawn once.
  int count = 0;
  for (const auto& [nodes, title] : titles) {
    text += fmt::format("  subgraph cluster{} {{\n    label=\"{}\"; fillcolor=\"{}\";\n   ", count++, title,
                        nodes.size() > 1 ? "#fde9c8" : "#e4edf7");
    for (const int node : nodes) {
      if (!drawn[node]) text += fmt::format(" n{};", node);
      drawn[node] = true;
    }
    text += "\n  }\n";
  }
  return text;
}

}  // namespace

std::string drawing_of(const Graph& graph, const Program& program, int tier) {
  std::string text = fmt::format(
      "digraph {{\n"
      "  graph [fontname=\"sans-serif\", fontsize=11, labelloc=t, labeljust=l, style=\"rounded,filled\", "
      "color=gray60,\n"
      "         fillcolor=white, ranksep=0.25, label=\"Tier {}. Nodes: {}. Steps: {}. Workspace: {} bytes.\"];\n"
      "  node [fontname=\"sans-serif\", fontsize=11, height=0.3, shape=box, style=\"rounded,filled\", "
      "fillcolor=white];\n"
      "  edge [fontname=\"sans-serif\", fontsize=9, arrowsize=0.6, color=gray40];\n",
      tier, graph.nodes.size(), program.steps.size(), program.workspace_bytes);
  for (std::size_t i = 0; i < graph.values.size(); ++i) {
    const Value& value = graph.values[i];
    if (value.is_virtual) continue;
    text += fmt::format("  v{} [shape=plaintext, style=\"\", label=\"tensor {}\\n{}\"];\n", i, value.uid,
                        caption_of(value));
  }
  for (std::size_t i = 0; i < graph.nodes.size(); ++i) {
    const Node& node = graph.nodes[i];
    const std::string detail =
        node.is(CUDNN_POINTWISE_GEN_INDEX) ? fmt::format(" on axis {}", node.number("axis")) : "";
    text += fmt::format("  n{} [label=\"{}{}\"];\n", i, node.name, detail);
    for (const Node::Port& port : node.ports) {
      const Value& value = graph.values[port.value];
      if (port.written && !value.is_virtual) text += fmt::format("  n{} -> v{};\n", i, port.value);
      if (port.written) continue;
      const std::string source =
          value.writer == none ? fmt::format("v{}", port.value) : fmt::format("n{}", value.writer);
      text += fmt::format("  {} -> n{} [label=\" {}\", tooltip=\"{}\"];\n", source, i,
                          node.ports.size() > 2 ? port.name : "", caption_of(value));
    }
  }
  return text + boxes_of(graph, program) + "}\n";
}

}  // namespace tierdnn::graph
