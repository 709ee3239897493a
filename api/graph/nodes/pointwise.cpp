/// @file
/// Pointwise and random nodes. Each becomes a formula.
#include <cfloat>

#include "api/contract/pointwise_modes.hpp"
#include "api/graph/nodes/nodes.hpp"

namespace tierdnn::graph {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();

/// Whether an exp reads the value, perhaps after masks.
bool leads_to_exp(const Graph& graph, ValueId value) {
  while (graph.values[value].readers.size() == 1) {
    const Node& reader = graph.nodes[graph.values[value].readers[0]];
    if (!reader.is(CUDNN_POINTWISE_BINARY_SELECT)) return reader.is(CUDNN_POINTWISE_EXP);
    value = reader.result();
  }
  return false;
}

bool is_an_exp(const Graph& graph, ValueId value) {
  const int source = graph.values[value].writer;
  return source != none && graph.nodes[source].is(CUDNN_POINTWISE_EXP);
}

bool is_a_sum_of_exps(const Graph& graph, ValueId value) {
  const int source = graph.values[value].writer;
  return source != none && graph.nodes[source].kind == CUDNN_BACKEND_OPERATION_REDUCTION_DESCRIPTOR &&
         is_an_exp(graph, graph.nodes[source]["x"]);
}

/// Whether the node takes one number for each row away from a softmax's scores, or divides their exps by one.
bool is_in_softmax(const Graph& graph, const Node& node) {
  const Shape& per_row = graph.values[node["b"]].layout.shape;
  if (per_row[per_row.rank - 1] != 1 || graph.values[node["b"]].by_value) return false;
  return node.is(CUDNN_POINTWISE_SUB) ? leads_to_exp(graph, node.result()) : is_an_exp(graph, node["x"]);
}

Expression formula_of(Lowering& to, const Node& node) {
  const ChainStep f = function_of(node);
  const Value& result = to.graph.values[node.result()];
  const auto operand = [&](const char* port, const char* factor = "") -> Expression {
    const double alpha = node.number(factor, 1);
    if (alpha == 0) return 0.0;  // The tensor is not read, and may hold anything.
    const Expression term = to.term(node[port], result.layout.shape);
    return alpha == 1 ? term : term * alpha;
  };
  const int count = find_pointwise_mode(f.mode)->operands;
  std::vector<Expression> in;
  if (count > 0) in.push_back(operand("x", "alpha1"));
  if (count > 1) in.push_back(is_gradient(f.mode) ? operand("dy") : operand("b", "alpha2"));
  if (count > 2) in.push_back(operand("t"));

  Expression y(f, in);
  if ((f.mode == CUDNN_POINTWISE_SUB || f.mode == CUDNN_POINTWISE_DIV) && is_in_softmax(to.graph, node)) {
    // In a row that is all masked, -inf - -inf and then 0 / 0 would be NaN. Attention gives such a row zeros.
    y = where(is_equal(in[0], f.mode == CUDNN_POINTWISE_SUB ? -infinity : 0), in[0], y);
  } else if (f.mode == CUDNN_POINTWISE_LOG && is_a_sum_of_exps(to.graph, node["x"])) {
    y = where(is_equal(in[0], 0.0), -infinity, y);  // Spelt out, so that verifying does not take it for an overflow.
  } else if (f.mode == CUDNN_POINTWISE_DIV && node.number("precision") == double{CUDNN_DATA_INT32}) {
    y = (in[0] - Expression(CUDNN_POINTWISE_MOD, in)) / in[1];
  }
  return result.type == CUDNN_DATA_BOOLEAN && !gives_truth(f.mode) ? Expression(CUDNN_POINTWISE_CMP_NEQ, {y, 0.0}) : y;
}

}  // namespace

ChainStep function_of(const Node& node) {
  ChainStep f{.mode = static_cast<cudnnPointwiseMode_t>(node.mode())};
  const auto is_either_pass_of = [&](int forward) { return f.mode == forward || f.mode == forward + 100; };
  if (is_either_pass_of(CUDNN_POINTWISE_RELU_FWD)) {
    f.coef = node.number("slope");
    f.low = node.number("low");
    if (node.number("high", infinity) < FLT_MAX) f.high = node.number("high");  // Clients mean no ceiling by FLT_MAX.
  }
  if (is_either_pass_of(CUDNN_POINTWISE_ELU_FWD)) f.coef = node.number("elu_alpha", 1);
  if (is_either_pass_of(CUDNN_POINTWISE_SOFTPLUS_FWD)) f.coef = node.number("softplus_beta", 1);
  if (is_either_pass_of(CUDNN_POINTWISE_SWISH_FWD)) f.coef = node.number("swish_beta", 1);
  if (f.mode == CUDNN_POINTWISE_GEN_INDEX) f.coef = node.number("axis", -1);
  f.propagate_nan = node.number("propagate_nan", 1) != 0;
  return f;
}

void lower_pointwise(Lowering& to, const Node& node) {
  const Tensor y = named(to.graph.values[node.result()].layout, "y");
  for (const Node::Port& port : node.ports) {
    require_broadcast(named(with_leading_axes(to.graph.values[port.value].layout, y.shape.rank), port.name), y);
  }
  if (node.is(CUDNN_POINTWISE_GEN_INDEX)) {
    const double axis = function_of(node).coef;
    require(axis >= 0 && axis < y.shape.rank, "axis is {}, but y is {}", axis, y.shape);
  }

  Expression formula = formula_of(to, node);
  if (std::vector<int> unused; to.options.fuse && !formula.chain_for(y, unused)) {  // A new chain starts here.
    for (const Node::Port& port : node.ports) {
      if (!port.written && !to.scalar(port.value)) to.read(port.value);
    }
    formula = formula_of(to, node);
  }
  to.define(node.result(), formula);
}

std::pair<Tensor, Tensor> source_of(Lowering& to, const Node& node) {
  const auto half = [&](const char* option) { return static_cast<std::uint64_t>(node.number(option)); };
  return {node.has("seed") ? to.eight_bytes(node["seed"], "seed")
                           : to.eight_bytes_of(half("seed_high") << 32 | half("seed_low"), "seed"),
          node.has("offset") ? to.eight_bytes(node["offset"], "offset") : to.eight_bytes_of(0, "offset")};
}

void lower_random(Lowering& to, const Node& node) {
  using Kind = ChainStep::Kind;
  const auto [seed, offset] = source_of(to, node);
  const std::vector<Expression> source{seed, offset};
  const auto define = [&](Kind kind, double spread, double start) {
    const Expression draw({.kind = kind}, source);
    to.define(node.result(), spread == 1 && start == 0 ? draw : draw * spread + start);
  };
  if (node.mode() == CUDNN_RNG_DISTRIBUTION_UNIFORM) {
    define(Kind::uniform, node.number("maximum", 1) - node.number("minimum"), node.number("minimum"));
  } else if (node.mode() == CUDNN_RNG_DISTRIBUTION_NORMAL) {
    define(Kind::normal, node.number("deviation", 1), node.number("mean"));
  } else {
    const double probability = node.number("probability");
    require(probability >= 0 && probability <= 1, "the probability is {}, but must be from 0 to 1", probability);
    to.define(node.result(), Expression({.kind = Kind::bernoulli, .coef = share_kept(node)}, source));
  }
}

}  // namespace tierdnn::graph
