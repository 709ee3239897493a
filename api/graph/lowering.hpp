/// @file
/// From a graph to a program. Each kind of node has a function in nodes/, which says what it means in terms of
/// problems.
#pragma once

#include "api/graph/expression.hpp"
#include "api/graph/layouts.hpp"
#include "api/graph/program.hpp"

namespace tierdnn::graph {

/// What a program may depend on, of what one call passes for a value.
struct Passed {
  int misalignment = 0;      ///< Its address, modulo 16.
  ValueId shares = none;     ///< For an input, the output that has the same address.
  std::uint64_t scalar = 0;  ///< Its bytes, if it is passed by value.

  bool operator==(const Passed&) const = default;
};

struct LoweringOptions {
  bool fuse = false;
  bool strict = false;  ///< No TF32, and the same bits in every run.
};

/// `passed` has an entry for each value. Before any call it is empty, and the program is then a guess at the best case.
Program lower(const Graph& graph, LoweringOptions options, const std::vector<Passed>& passed = {});

class Lowering;

/// Nodes that are lowered as one.
struct Group {
  std::vector<int> nodes;
  std::function<void(Lowering&)> lower;
};

class Lowering {
 public:
  Lowering(const Graph& graph, LoweringOptions options, const std::vector<Passed>& passed);
  Program run(const std::vector<Group>& groups);

  /// The value in memory. If it is not there yet, the steps that put it there come now.
  Tensor read(ValueId id, const char* name = "");
  /// Where a node is to put the value.
  Tensor write(ValueId id, const char* name = "");
  /// The same by port. Of rank 0 if the node has nothing there.
  Tensor read(const Node& node, const char* port) { return node.has(port) ? read(node[port], port) : Tensor{}; }
  Tensor write(const Node& node, const char* port) { return node.has(port) ? write(node[port], port) : Tensor{}; }

  /// The value as an operand of a formula whose result has this shape.
  Expression term(ValueId id, const Shape& shape);
  /// Says what a value is. With fusion, a virtual one waits for those who use it.
  void define(ValueId id, const Expression& formula);
  /// Says that a virtual value is in memory already.
  void alias(ValueId id, const Tensor& view) { stored_[id] = view; }

  /// Nothing unless it is passed by value.
  std::optional<double> scalar(ValueId id) const;
  /// Whether no call has been made yet, so that scalars are not known.
  bool is_guessing() const { return passed_.empty(); }
  /// A seed or an offset, as two int32 in memory.
  Tensor eight_bytes(ValueId id, const char* name);
  Tensor eight_bytes_of(std::uint64_t bits, const char* name);

  /// Room in the workspace for a tensor with these strides.
  Tensor temporary(Tensor layout, cudnnDataType_t type);
  Tensor temporary_like(const Tensor& like, cudnnDataType_t type);
  /// An input in the type that a problem wants.
  Tensor converted(const Tensor& input, cudnnDataType_t type);
  /// An output in the type that a problem wants. It is converted once the node's other steps are done.
  Tensor staged(const Tensor& output, cudnnDataType_t type, bool keep_contents = false);
  /// The same, where the problem also wants packed memory.
  Tensor converted_and_packed(const Tensor& input, cudnnDataType_t type);
  Tensor staged_and_packed(const Tensor& output, cudnnDataType_t type, bool keep_contents = false);

  void add(const AnyProblem& problem);
  void copy(const Tensor& from, const Tensor& to);
  void assign(const Tensor& y, const Expression& formula);
  /// A new tensor, laid out as `like` is.
  Tensor computed(const Tensor& like, cudnnDataType_t type, const Expression& formula);

  /// The math type for products that are computed in `type`, from factors that were first of the types of `a` and `b`.
  cudnnMathType_t math(cudnnDataType_t type, const Tensor& a, const Tensor& b);
  void admit_variation() { program_.may_vary = true; }

  const Graph& graph;
  const LoweringOptions options;

 private:
  void lower_group_of(int node);
  void store(const Tensor& y, const Expression& formula, std::vector<int> nodes);
  Tensor callers_tensor(ValueId id) const;
  bool may_overwrite_its_twins(ValueId output) const;

  const std::vector<Passed>& passed_;
  Program program_;
  std::vector<std::optional<Tensor>> stored_;        // By value,
  std::vector<std::optional<Expression>> formulas_;  // as are these.
  std::vector<const Group*> group_of_;               // By node,
  std::vector<bool> lowered_;                        // as is this.
  std::vector<int> current_nodes_;
  std::vector<std::pair<Tensor, Tensor>> copies_after_group_, copies_at_end_;
};

}  // namespace tierdnn::graph
