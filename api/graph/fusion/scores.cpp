#include "api/graph/fusion/scores.hpp"

#include <cfloat>

#include "api/graph/nodes/nodes.hpp"

namespace tierdnn::graph {
namespace {

/// Tells the scores from the bias, on the two sides of a sum.
bool comes_from_a_product(const Match& match, ValueId id) {
  for (const Node* node = match.writer(id); node; node = match.writer(id)) {
    if (!node->is_pointwise()) return is_matmul(*node);
    id = (*node)[node->has("x") && match.scalar((*node)["x"]) ? "b" : "x"];
  }
  return false;
}

bool may_have_empty_row(const Scores& s) {
  if (s.bias != none || s.query_lengths != none || s.key_lengths != none) return true;
  return s.shape[2] > s.shape[3] && (s.causal == Causal::bottom_right || s.window > 0);
}

}  // namespace

std::optional<Scores> take_scores(Match& match, ValueId id, bool is_backward) {
  Scores found;
  found.shape = match.shape(id);
  std::vector<ValueId> conditions;
  bool has_finite_fill = false;
  while (true) {  // Masks, the bias and the log-sum-exp come in any order, since -inf plus a number is still -inf.
    if (const Node* select = match.take(id, CUDNN_POINTWISE_BINARY_SELECT)) {
      const std::optional<double> fill = match.scalar((*select)["b"]);
      if (!fill || !(match.is_guessing() || *fill <= -FLT_MAX)) return std::nullopt;
      has_finite_fill |= !match.is_guessing() && std::isfinite(*fill);
      conditions.push_back((*select)["t"]);
      id = (*select)["x"];
    } else if (const Node* sum = found.bias == none ? match.take(id, CUDNN_POINTWISE_ADD) : nullptr) {
      const bool scores_first = comes_from_a_product(match, (*sum)["x"]);
      found.bias = (*sum)[scores_first ? "b" : "x"];
      id = (*sum)[scores_first ? "x" : "b"];
    } else if (const Node* shift = is_backward && found.lse == none ? match.take(id, CUDNN_POINTWISE_SUB) : nullptr) {
      found.lse = (*shift)["b"];
      id = (*shift)["x"];
    } else {
      break;
    }
  }

  const Product scaled = match.take_product(id);
  if (scaled.factors.size() != 1 || found.shape.rank != 4 || match.shape(scaled.factors[0]) != found.shape)
    return std::nullopt;
  const Node* product = match.take(scaled.factors[0], CUDNN_BACKEND_OPERATION_MATMUL_DESCRIPTOR);
  const std::optional<Masks> masks = take_masks(match, conditions, found.shape);
  if (!product || !masks || !Scores::has_lengths(*product, masks->query_lengths, masks->key_lengths, none))
    return std::nullopt;
  static_cast<Masks&>(found) = *masks;
  found.scale = scaled.scalar;
  found.q = (*product)["a"];
  found.k_transposed = (*product)["b"];

  // Older clients mask with the lowest float. Its exp is 0 too, unless a row has nothing larger.
  if (has_finite_fill && may_have_empty_row(found)) return std::nullopt;

  const Shape &q = match.shape(found.q), &k = match.shape(found.k_transposed);
  const bool fits = q[0] == found.shape[0] && q[1] == found.shape[1] && k[0] == q[0];
  return fits ? std::optional(found) : std::nullopt;
}

bool Scores::has_lengths(const Node& product, ValueId m, ValueId n, ValueId k) {
  const auto is = [&](const char* port, ValueId wanted) { return !product.has(port) || product[port] == wanted; };
  return is("m_lengths", m) && is("n_lengths", n) && is("k_lengths", k) && product.number("padding") == 0;
}

bool Scores::suits_values(const Match& match, ValueId v, int keys_axis) const {
  const Shape &values = match.shape(v), &k = match.shape(k_transposed);
  return values.rank == 4 && values[0] == k[0] && values[1] == k[1] && values[keys_axis] == k[3];
}

Attention Scores::attention(Lowering& to, const Tensor& v, const Node* random) const {
  const auto if_given = [&](ValueId id, const char* name) { return id == none ? Tensor{} : to.read(id, name); };
  Attention p;
  p.q = to.read(q, "q");
  p.k = transposed(to.read(k_transposed, "k"));
  p.v = v;
  if (bias != none) p.bias = with_leading_axes(to.read(bias, "bias"), 4);
  p.query_lengths = if_given(query_lengths, "query_lengths");
  p.key_lengths = if_given(key_lengths, "key_lengths");
  p.scale = scale;
  p.causal = causal;
  p.window = window;
  if (random && share_kept(*random) < 1) {
    std::tie(p.seed, p.offset) = source_of(to, *random);
    p.dropout = 1 - share_kept(*random);
  }
  return p;
}

const Node* take_dropout(Match& match, Product& product, const Shape& scores) {
  for (const ValueId factor : product.factors) {
    const Node* node = match.writer(factor);
    if (!node || node->kind != CUDNN_BACKEND_OPERATION_RNG_DESCRIPTOR) continue;
    if (node->mode() != CUDNN_RNG_DISTRIBUTION_BERNOULLI || match.shape(factor) != scores || !match.take(node)) break;
    product.factors.erase(std::ranges::find(product.factors, factor));
    return node;
  }
  return nullptr;
}

}  // namespace tierdnn::graph
