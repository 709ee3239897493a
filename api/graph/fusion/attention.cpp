/// @file
/// Attention's forward graph, followed back from its last product.
#include "api/graph/fusion/fusion.hpp"
#include "api/graph/fusion/scores.hpp"

namespace tierdnn::graph {
namespace {

/// Takes m + log(z), if the graph has it.
ValueId take_log_sum_exp(Match& match, ValueId m, ValueId z) {
  for (const int reader : match[m].readers) {
    Match attempt = match;
    const Node* sum = attempt.take(match.graph().nodes[reader].result(), CUDNN_POINTWISE_ADD);
    const Node* log = sum ? attempt.take((*sum)[(*sum)["x"] == m ? "b" : "x"], CUDNN_POINTWISE_LOG) : nullptr;
    if (!log || (*log)["x"] != z || match.shape(sum->result()) != match.shape(m)) continue;
    match = attempt;
    return sum->result();
  }
  return none;
}

}  // namespace

// [forward]
std::optional<Group> match_attention(Match match, const Node& last) {
  // P = exp(S - m) / z, perhaps times dropout's mask and 1 / keep.
  const Shape shape = match.shape(last["a"]), rows{shape[0], shape[1], shape[2], 1};
  Product weights = match.take_product(last["a"]);
  const Node* random = take_dropout(match, weights, shape);
  if (weights.factors.size() != 1 || !match.agrees(weights.scalar, random ? 1 / share_kept(*random) : 1)) return {};
  const Node* quotient = match.take(weights.factors[0], CUDNN_POINTWISE_DIV);
  if (!quotient) return {};
  const ValueId e = (*quotient)["x"], z = (*quotient)["b"];
  const Node *total = match.take(z, CUDNN_REDUCE_TENSOR_ADD), *exp = match.take(e, CUDNN_POINTWISE_EXP);
  const Node* shifted = exp ? match.take((*exp)["x"], CUDNN_POINTWISE_SUB) : nullptr;
  if (!total || !shifted || (*total)["x"] != e) return {};
  const ValueId s = (*shifted)["x"], m = (*shifted)["b"];
  const Node* maximum = match.take(m, CUDNN_REDUCE_TENSOR_MAX);
  if (!maximum || (*maximum)["x"] != s || match.shape(m) != rows || match.shape(z) != rows) return {};

  const std::optional<Scores> scores = take_scores(match, s, false);
  const ValueId v = last["b"], y = last["c"];
  if (!scores || scores->shape != shape || !scores->suits_values(match, v, 2)) return {};
  if (match.shape(y) != Shape{shape[0], shape[1], shape[2], match.shape(v)[3]}) return {};
  if (!Scores::has_lengths(last, scores->query_lengths, none, scores->key_lengths)) return {};

  const ValueId lse = take_log_sum_exp(match, m, z);
  const bool wants_lse = lse != none && (!match[lse].is_virtual || !match[lse].readers.empty());
  return match.group({y, lse}, {}, [=](Lowering& to) {
    add_attention(to, AttentionForward{scores->attention(to, to.read(v, "v"), random), to.write(y, "y"),
                                       wants_lse ? to.write(lse, "lse") : Tensor{}});
  });
}
// [forward]

}  // namespace tierdnn::graph
