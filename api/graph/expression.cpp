#include "api/graph/expression.hpp"

#include <algorithm>

namespace tierdnn::graph {

/// Lists the distinct tensors and terms, each after its operands.
class Expression::Flattener {
 public:
  /// False once there are too many.
  bool visit(const Term& term, int depth = 0) {
    if (depth > PointwiseChain::most_steps) return false;
    if (number_of(term) != none) return true;
    if (term.tensor) {
      inputs.push_back(*term.tensor);
      return inputs.size() <= PointwiseChain::most_inputs;
    }
    if (is_random(term)) {
      if (random) return false;
      random = &term;
    } else {
      for (const Expression& operand : term.operands) {
        if (!visit(*operand.term_, depth + 1)) return false;
      }
    }
    steps.push_back(&term);
    return steps.size() <= PointwiseChain::most_steps;
  }

  int number_of(const Term& term) const {
    const auto position = [](const auto& list, const auto& wanted, std::size_t first) {
      const auto found = std::ranges::find(list, wanted);
      return found == list.end() ? none : static_cast<int>(first + (found - list.begin()));
    };
    return term.tensor ? position(inputs, *term.tensor, 0) : position(steps, &term, inputs.size());
  }

  static bool is_random(const Term& term) { return term.step.kind > ChainStep::Kind::constant; }

  std::vector<Tensor> inputs;
  std::vector<const Term*> steps;
  const Term* random = nullptr;
};

Expression::Expression(const ChainStep& step, std::vector<Expression> operands)
    : term_(std::make_shared<Term>(Term{.step = step, .operands = std::move(operands)})) {}

Expression Expression::as(cudnnDataType_t type, int node) const {
  const bool is_finished = term_->tensor || term_->type;
  Expression result = is_finished ? Expression(CUDNN_POINTWISE_IDENTITY, {*this}) : *this;
  result.term_ = std::make_shared<Term>(Term{{}, result.term_->step, result.term_->operands, type, node});
  return result;
}

std::optional<PointwiseChain> Expression::chain_for(const Tensor& y, std::vector<int>& nodes) const {
  const Expression whole = term_->type == y.type ? *this : as(y.type);
  Flattener flat;
  if (!flat.visit(*whole.term_)) return std::nullopt;

  PointwiseChain chain{.y = y};
  chain.y.name = "y";
  const auto needs_double = [](const Tensor& t) { return t.type == CUDNN_DATA_DOUBLE || t.type == CUDNN_DATA_INT32; };
  const bool is_wide = needs_double(y) || std::ranges::any_of(flat.inputs, needs_double);
  for (Tensor input : flat.inputs) {
    input.name = std::array{"a", "b", "c", "d", "e", "f", "g"}[chain.input_count];
    chain.inputs[chain.input_count++] = input;
  }
  for (const Term* term : flat.steps) {
    ChainStep& step = chain.steps[chain.step_count++] = term->step;
    step.type = term->type.value_or(is_wide ? CUDNN_DATA_DOUBLE : CUDNN_DATA_FLOAT);
    for (std::size_t i = 0; term != flat.random && i < term->operands.size(); ++i) {
      *std::array{&step.x, &step.b, &step.t}[i] = flat.number_of(*term->operands[i].term_);
    }
    if (term->node != none) nodes.push_back(term->node);
  }
  if (flat.random) {
    chain.seed = *flat.random->operands[0].term_->tensor;
    chain.offset = *flat.random->operands[1].term_->tensor;
  }
  return chain;
}

}  // namespace tierdnn::graph
