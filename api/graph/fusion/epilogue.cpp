/// @file
/// The pointwise nodes that follow a convolution, a matmul or a batch norm, as its epilogue.
#include "api/operations/common/epilogue.hpp"

#include "api/graph/fusion/fusion.hpp"

namespace tierdnn::graph {
namespace {

std::optional<Activation> activation_in(const Node& node) {
  const ChainStep f = function_of(node);
  const auto as = [&](cudnnActivationMode_t mode, double coef = 0) { return Activation{mode, f.propagate_nan, coef}; };
  switch (f.mode) {
    case CUDNN_POINTWISE_RELU_FWD:
      if (f.low != 0 || f.coef != 0) return std::nullopt;
      return std::isinf(f.high) && f.high > 0 ? as(CUDNN_ACTIVATION_RELU)
             : f.high > 0                     ? std::optional(as(CUDNN_ACTIVATION_CLIPPED_RELU, f.high))
                                              : std::nullopt;
    case CUDNN_POINTWISE_IDENTITY: return as(CUDNN_ACTIVATION_IDENTITY);
    case CUDNN_POINTWISE_TANH_FWD: return as(CUDNN_ACTIVATION_TANH);
    case CUDNN_POINTWISE_SIGMOID_FWD: return as(CUDNN_ACTIVATION_SIGMOID);
    case CUDNN_POINTWISE_ELU_FWD: return as(CUDNN_ACTIVATION_ELU, f.coef);
    case CUDNN_POINTWISE_SWISH_FWD: return as(CUDNN_ACTIVATION_SWISH, f.coef);
    case CUDNN_POINTWISE_GELU_FWD: return as(TIERDNN_ACTIVATION_GELU);
    case CUDNN_POINTWISE_GELU_APPROX_TANH_FWD: return as(TIERDNN_ACTIVATION_GELU_TANH);
    default: return std::nullopt;
  }
}

/// An epilogue whose operands are still values of the graph.
struct EpilogueSoFar {
  /// Takes in the node that reads `result`, unless that would change what anyone sees.
  bool extend(Match& match);

  Tail tail(Lowering& to, const char* result_name) const {
    Tail whole{epilogue};
    const int rank = to.graph.values[result].layout.shape.rank;
    for (int i = 0; i < epilogue.count; ++i) {
      if (operands[i] != none)
        whole.epilogue.steps[i].operand = with_leading_axes(to.read(operands[i], step_name(i)), rank);
    }
    whole.result = to.write(result, result_name);
    return whole;
  }

  ValueId result;
  Epilogue epilogue{};
  std::vector<ValueId> operands;
};

bool is_small_float(const Value& value) { return value.type != CUDNN_DATA_DOUBLE && !is_integer(value.layout.type); }

// [extend]
bool EpilogueSoFar::extend(Match& match) {
  const Node* node = match.only_reader(result);
  if (!match[result].is_virtual || !node || !node->is_pointwise() || epilogue.count == Epilogue::most_steps)
    return false;
  if (match.shape(node->result()) != match.shape(result) || !is_small_float(match[node->result()])) return false;
  const bool is_x = (*node)["x"] == result;
  if (node->number(is_x ? "alpha1" : "alpha2", 1) != 1) return false;

  const std::optional<Activation> f = activation_in(*node);
  const bool multiplies = node->is(CUDNN_POINTWISE_MUL), subtracts = node->is(CUDNN_POINTWISE_SUB) && is_x;
  if (!f && !multiplies && !subtracts && !node->is(CUDNN_POINTWISE_ADD)) return false;
  const ValueId other = f ? none : (*node)[is_x ? "b" : "x"];
  const double scale = node->number(is_x ? "alpha2" : "alpha1", 1) * (subtracts ? -1 : 1);
  const std::optional<double> scalar = match.scalar(other);
  if (multiplies && scale == 0) return false;
  if (scalar ? !multiplies || epilogue.count > 0 : !f && !is_small_float(match[other])) return false;
  if (!match.take(node)) return false;

  result = node->result();
  if (scalar) {
    epilogue.alpha *= scale * *scalar;
  } else if (f || scale != 0) {
    using Kind = Pointwise::Kind;
    epilogue.append(f ? Pointwise{.kind = Kind::activation, .f = *f}
                      : Pointwise{.kind = multiplies ? Kind::multiply : Kind::add, .scale = scale});
    operands.push_back(other);
  }
  return true;
}
// [extend]

}  // namespace

std::optional<Group> match_epilogue(Match match, const Node& node) {
  // Lengths are among the ports, and are integers or else rare.
  const auto is_small = [&](const Node::Port& port) { return is_small_float(match[port.value]); };
  const bool is_plain = node.ports.size() == 3 && std::ranges::all_of(node.ports, is_small) && node.number("beta") == 0;
  if (!is_plain || (is_matmul(node) && match.shape(node.result()).rank > 4)) return std::nullopt;

  EpilogueSoFar found{node.result()};
  while (found.extend(match)) {
  }
  if (found.result == node.result()) return std::nullopt;
  return match.group({found.result}, {}, [found, &node](Lowering& to) {
    is_matmul(node) ? lower_matmul(to, node, found.tail(to, "c")) : lower_convolution(to, node, found.tail(to, "y"));
  });
}

std::optional<Group> match_norm_epilogue(Match match, const Node& node) {
  const Tensor& x = match[node["x"]].layout;
  const auto is_like_x = [&](ValueId id) { return match[id].layout.type == x.type && match.shape(id) == x.shape; };
  EpilogueSoFar found{node["y"]};
  const auto next_is = [&](Pointwise::Kind kind) {
    return found.epilogue.count > 0 && found.epilogue.end()[-1].kind == kind && found.epilogue.alpha == 1;
  };
  if (!is_small_float(match[node["x"]]) || !is_small_float(match[node["y"]]) || !found.extend(match))
    return std::nullopt;
  if (next_is(Pointwise::Kind::add)) {
    if (found.epilogue.steps[0].scale != 1 || !is_like_x(found.operands[0]) || !found.extend(match))
      return std::nullopt;
  }
  const bool ends_in_relu =
      next_is(Pointwise::Kind::activation) && found.epilogue.end()[-1].f.mode == CUDNN_ACTIVATION_RELU;
  if (!ends_in_relu || !is_like_x(found.result)) return std::nullopt;

  std::vector<ValueId> results{found.result};
  for (const Node::Port& port : node.ports) {
    if (port.written && port.value != node["y"]) results.push_back(port.value);
  }
  return match.group(results, {}, [found, &node](Lowering& to) { lower_norm(to, node, found.tail(to, "y")); });
}

}  // namespace tierdnn::graph
