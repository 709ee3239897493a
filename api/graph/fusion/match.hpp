/// @file
/// Following a graph's data flow, and collecting the nodes on the way.
#pragma once

#include "api/graph/lowering.hpp"

namespace tierdnn::graph {

inline bool is_matmul(const Node& node) { return node.kind == CUDNN_BACKEND_OPERATION_MATMUL_DESCRIPTOR; }

/// A value seen as scalars that are passed by value, times other values.
struct Product {
  double scalar = 1;
  std::vector<ValueId> factors;  ///< In rising order.
};

/// A pattern that fails throws its match away. To try one way and then another, it copies it.
class Match {
 public:
  Match(const Lowering& to, const std::vector<bool>& spoken_for) : to_(&to), spoken_for_(&spoken_for) {}

  const Graph& graph() const { return to_->graph; }
  const Value& operator[](ValueId id) const { return graph().values[id]; }
  const Shape& shape(ValueId id) const { return (*this)[id].layout.shape; }
  std::optional<double> scalar(ValueId id) const { return to_->scalar(id); }
  bool is_guessing() const { return to_->is_guessing(); }
  /// Whether a scalar is as the pattern needs, but for a float's rounding. Before any call, it is taken to be.
  bool agrees(double scalar, double wanted) const;

  /// Null for an input.
  const Node* writer(ValueId id) const;
  /// Null unless exactly one port reads the value.
  const Node* only_reader(ValueId id) const;

  /// Each returns the node, or null if it is not there or not free.
  const Node* take(const Node* node);
  /// The value's writer, if that is this function with no factor on an operand, and does not round to an integer.
  const Node* take(ValueId id, cudnnPointwiseMode_t function);
  /// The same without the last condition.
  const Node* take_exact(ValueId id, cudnnPointwiseMode_t function);
  const Node* take(ValueId id, cudnnBackendDescriptorType_t kind);
  const Node* take(ValueId id, cudnnReduceTensorOp_t reduction);
  /// Takes the multiplications that lead to the value.
  Product take_product(ValueId id);

  /// The group, if no one outside needs more from it than `results`, and it needs nothing that depends on itself.
  /// The caller has memory for `scratch`, but does not read it.
  std::optional<Group> group(const std::vector<ValueId>& results, const std::vector<ValueId>& scratch,
                             std::function<void(Lowering&)> lower) const;

 private:
  void gather(ValueId id, Product& product, int depth);

  const Lowering* to_;
  const std::vector<bool>* spoken_for_;
  std::vector<int> nodes_;
};

}  // namespace tierdnn::graph
