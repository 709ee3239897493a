/// @file
/// Pointwise formulas as trees, which become a PointwiseChain when their result is needed in memory.
#pragma once

#include <memory>

#include "api/contract/problems/pointwise.hpp"
#include "api/graph/graph.hpp"

namespace tierdnn::graph {

/// `(x - mean) * scale` on tensors and numbers builds one, and computes nothing.
class Expression {
 public:
  Expression(const Tensor& tensor) : term_(std::make_shared<Term>(Term{.tensor = tensor})) {}
  Expression(double constant) : Expression({.kind = ChainStep::Kind::constant, .coef = constant}, {}) {}
  /// The step's own type and operands are ignored. A random step's operands are its seed and its offset.
  Expression(const ChainStep& step, std::vector<Expression> operands);
  Expression(cudnnPointwiseMode_t mode, std::vector<Expression> operands)
      : Expression(ChainStep{.mode = mode}, std::move(operands)) {}

  /// Each element's own index along an axis.
  static Expression index(int axis) { return {{.mode = CUDNN_POINTWISE_GEN_INDEX, .coef = 1.0 * axis}, {}}; }

  /// The same, rounded to a type, as the result of a node of the graph. Other terms are float, or double if need be.
  Expression as(cudnnDataType_t type, int node = none) const;

  /// Nothing if it has more inputs or steps than a chain may. Adds the nodes that went into it to `nodes`.
  std::optional<PointwiseChain> chain_for(const Tensor& y, std::vector<int>& nodes) const;

 private:
  struct Term {
    std::optional<Tensor> tensor;
    ChainStep step;
    std::vector<Expression> operands;
    std::optional<cudnnDataType_t> type;
    int node = none;
  };
  class Flattener;

  std::shared_ptr<const Term> term_;
};

inline Expression operator+(const Expression& x, const Expression& b) { return {CUDNN_POINTWISE_ADD, {x, b}}; }
inline Expression operator-(const Expression& x, const Expression& b) { return {CUDNN_POINTWISE_SUB, {x, b}}; }
inline Expression operator*(const Expression& x, const Expression& b) { return {CUDNN_POINTWISE_MUL, {x, b}}; }
inline Expression operator/(const Expression& x, const Expression& b) { return {CUDNN_POINTWISE_DIV, {x, b}}; }
inline Expression is_less(const Expression& x, const Expression& b) { return {CUDNN_POINTWISE_CMP_LT, {x, b}}; }
inline Expression is_equal(const Expression& x, const Expression& b) { return {CUDNN_POINTWISE_CMP_EQ, {x, b}}; }
inline Expression square(const Expression& x) { return x * x; }
inline Expression where(const Expression& test, const Expression& x, const Expression& otherwise) {
  return {CUDNN_POINTWISE_BINARY_SELECT, {x, otherwise, test}};
}

}  // namespace tierdnn::graph
