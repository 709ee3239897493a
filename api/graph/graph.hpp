/// @file
/// An operation graph as a value: its tensors, and the nodes that read and write them. It has no pointers to data.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "api/operations/common/checks.hpp"

namespace tierdnn::graph {

/// cuDNN's own limit is 250.
inline constexpr int most_nodes = 256;

/// A position in Graph::values.
using ValueId = int;
inline constexpr int none = -1;

// [graph]
struct Value {
  int element_bytes() const { return type == CUDNN_DATA_INT64 ? 8 : size_of(layout.type); }

  std::int64_t uid;
  cudnnDataType_t type;  ///< As it was declared.
  Tensor layout;         ///< As the tiers see it, with uint8 for a boolean.
  int alignment;
  bool is_virtual;  ///< The caller has no memory for it, so it may never exist.
  bool by_value;    ///< One number in host memory, which is read during the call.

  int writer = none;         ///< A position in Graph::nodes,
  std::vector<int> readers;  ///< as are these, once for each port.
};

struct Node {
  struct Port {
    const char* name;
    ValueId value;
    bool written;
  };
  struct Option {
    const char* name;
    std::vector<double> numbers;
  };

  /// The tensor at a port, or `none`.
  ValueId operator[](std::string_view port) const;
  bool has(std::string_view port) const { return (*this)[port] != none; }
  /// Empty if it was not set.
  const std::vector<double>& numbers(std::string_view option) const;
  double number(std::string_view option, double fallback = 0) const;
  int mode() const { return static_cast<int>(number("mode")); }

  bool is_pointwise() const { return kind == CUDNN_BACKEND_OPERATION_POINTWISE_DESCRIPTOR; }
  bool is(cudnnPointwiseMode_t function) const { return is_pointwise() && mode() == function; }
  /// The first tensor that it writes.
  ValueId result() const;

  cudnnBackendDescriptorType_t kind;
  const char* name;
  int position;  ///< In the caller's list.
  std::vector<Port> ports;
  std::vector<Option> options;
};

struct Graph {
  std::vector<Value> values;
  std::vector<Node> nodes;  ///< Each comes after those that feed it.
};
// [graph]

/// Returns the value with this uid, and refuses if it has been described in another way.
ValueId add_value(Graph& graph, const Value& value);

/// Sorts the nodes, and fills in each value's writer and readers. Refuses a graph in which some tensor has no source.
void connect(Graph& graph);

/// Such as "node 3 (matmul)".
std::string label_of(const Node& node);

/// Puts the node's label in front of a refusal from `work`, unless it has one.
template <class Work>
void blaming(const Node& node, const Work& work) {
  try {
    work();
  } catch (const Refusal& refusal) {
    if (std::string_view(refusal.what()).starts_with("node ")) throw;
    refuse(refusal.status, "{}: {}", label_of(node), refusal.what());
  }
}

}  // namespace tierdnn::graph
