#include "api/graph/graph.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "api/graph/layouts.hpp"

namespace tierdnn::graph {
namespace {

void find_writers(Graph& graph) {
  for (Value& value : graph.values) value.writer = none;
  for (int i = 0; i < std::ssize(graph.nodes); ++i) {
    blaming(graph.nodes[i], [&] {
      for (const Node::Port& port : graph.nodes[i].ports) {
        if (!port.written) continue;
        Value& value = graph.values[port.value];
        if (value.writer != none) {
          refuse(CUDNN_STATUS_BAD_PARAM, "{} is tensor {}, which {} writes too", port.name, value.uid,
                 label_of(graph.nodes[value.writer]));
        }
        require(!value.by_value, "{} is tensor {}, which is passed by value and cannot be written", port.name,
                value.uid);
        value.writer = i;
      }
    });
  }
}

/// Takes the first node whose inputs are ready, again and again, so a list that is in order stays as it is.
void sort_nodes(Graph& graph) {
  std::vector<bool> placed(graph.nodes.size());
  const auto waits = [&](const Node::Port& port) {
    const int writer = graph.values[port.value].writer;
    return !port.written && writer != none && !placed[writer];
  };
  std::vector<Node> sorted;
  while (sorted.size() < placed.size()) {
    std::size_t next = 0;
    while (next < placed.size() && (placed[next] || std::ranges::any_of(graph.nodes[next].ports, waits))) ++next;
    if (next == placed.size()) {
      refuse(CUDNN_STATUS_BAD_PARAM, "{}: it is in a cycle, or waits for one",
             label_of(graph.nodes[std::find(placed.begin(), placed.end(), false) - placed.begin()]));
    }
    placed[next] = true;
    sorted.push_back(std::move(graph.nodes[next]));
  }
  graph.nodes = std::move(sorted);
}

/// cudnn-frontend gives a virtual result the strides of any operand of its size, such as a bias's with their zeros.
/// It then transposes that result as if it were packed.
void pack_reshaped_results(Graph& graph) {
  for (const Node& node : graph.nodes) {
    if (node.kind != CUDNN_BACKEND_OPERATION_RESHAPE_DESCRIPTOR) continue;
    Value& x = graph.values[node["x"]];
    if (!x.is_virtual || !graph.nodes[x.writer].is_pointwise() || x.layout.shape.rank < 2) continue;
    const Tensor rows = packed("", x.layout.type, x.layout.shape, nullptr);
    if (have_same_layout(transposed(rows), graph.values[node["y"]].layout)) x.layout.strides = rows.strides;
  }
}

}  // namespace

ValueId Node::operator[](std::string_view port) const {
  const auto found = std::ranges::find_if(ports, [&](const Port& own) { return own.name == port; });
  return found == ports.end() ? none : found->value;
}

const std::vector<double>& Node::numbers(std::string_view option) const {
  static const auto& unset = *new std::vector<double>;  // Outlives the program's static destructors.
  const auto found = std::ranges::find_if(options, [&](const Option& own) { return own.name == option; });
  return found == options.end() ? unset : found->numbers;
}

double Node::number(std::string_view option, double fallback) const {
  const std::vector<double>& given = numbers(option);
  return given.empty() ? fallback : given[0];
}

ValueId Node::result() const { return std::ranges::find(ports, true, &Port::written)->value; }

ValueId add_value(Graph& graph, const Value& value) {
  const auto known = std::ranges::find(graph.values, value.uid, &Value::uid);
  if (known == graph.values.end()) {
    graph.values.push_back(value);
    return static_cast<ValueId>(graph.values.size()) - 1;
  }
  require(known->layout.shape == value.layout.shape, "uid {} belongs to a tensor of {} and to one of {}", value.uid,
          known->layout.shape, value.layout.shape);
  require(known->type == value.type && have_same_layout(known->layout, value.layout) &&
              known->is_virtual == value.is_virtual && known->by_value == value.by_value,
          "uid {} belongs to two tensors that differ in type, strides, or being virtual or by value", value.uid);
  return static_cast<ValueId>(known - graph.values.begin());
}

void connect(Graph& graph) {
  find_writers(graph);
  sort_nodes(graph);
  find_writers(graph);
  for (int i = 0; i < std::ssize(graph.nodes); ++i) {
    blaming(graph.nodes[i], [&] {
      for (const Node::Port& port : graph.nodes[i].ports) {
        if (port.written) continue;
        Value& value = graph.values[port.value];
        require(!value.is_virtual || value.writer != none, "{} is tensor {}, which is virtual, but no node writes it",
                port.name, value.uid);
        value.readers.push_back(i);
      }
    });
  }
  require(std::ranges::any_of(graph.values, [](const Value& v) { return v.writer != none && !v.is_virtual; }),
          "every tensor that the graph writes is virtual, so it has no result");
  pack_reshaped_results(graph);
}

std::string label_of(const Node& node) { return fmt::format("node {} ({})", node.position, node.name); }

}  // namespace tierdnn::graph
