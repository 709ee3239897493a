/// @file
/// Attention's backward graph, found from the exp that recomputes the probabilities P.
///
///     D  = sum(dO * O) * keep              dV = (P * mask / keep)^T dO
///     dS = (dO V^T * mask - D) * P / keep  dK = (dS * scale)^T Q,  dQ = (dS * scale) K,  dBias = sum(dS)
#include "api/graph/fusion/fusion.hpp"
#include "api/graph/fusion/scores.hpp"

namespace tierdnn::graph {
namespace {

class GradientMatch {
 public:
  GradientMatch(Match match, const Scores& scores, ValueId p) : match_(std::move(match)), scores_(scores), p_(p) {}

  std::optional<Group> find() {
    if (!take_some(&GradientMatch::take_dv) || !take_some(&GradientMatch::take_dk) || !take_difference() ||
        !take_some(&GradientMatch::take_dq)) {
      return std::nullopt;
    }
    take_some(&GradientMatch::take_dbias);
    return match_.group({dq_, dk_, dv_, dbias_}, {d_, dq_sums_}, [found = *this](Lowering& to) { found.lower(to); });
  }

 private:
  /// Tries each node of the graph in turn.
  bool take_some(bool (GradientMatch::*part)(const Node&)) {
    for (const Node& node : match_.graph().nodes) {
      if (!is_matmul(node) && node.kind != CUDNN_BACKEND_OPERATION_REDUCTION_DESCRIPTOR) continue;
      GradientMatch attempt = *this;
      if (!attempt.match_.take(node.result(), node.kind) || !(attempt.*part)(node)) continue;
      *this = attempt;
      return true;
    }
    return false;
  }

  /// What the value is the transpose of, or `none`.
  ValueId take_transpose(ValueId id) {
    const Node* reshape = match_.take(id, CUDNN_BACKEND_OPERATION_RESHAPE_DESCRIPTOR);
    if (!reshape || match_.shape((*reshape)["x"]).rank != 4) return none;
    return have_same_layout(transposed(match_[(*reshape)["x"]].layout), match_[id].layout) ? (*reshape)["x"] : none;
  }

  /// The gradient for k or v: the product itself, or its sum over the heads that share one.
  ValueId take_shared(const Node& product) {
    const Shape& all = match_.shape(product.result());
    const Shape wanted{scores_.shape[0], match_.shape(scores_.k_transposed)[1], all[2], all[3]};
    if (all[0] != scores_.shape[0] || all[1] != scores_.shape[1]) return none;
    if (all == wanted) return product.result();
    const Node* sum = match_.only_reader(product.result());
    const bool fits =
        sum && match_.shape(sum->result()) == wanted && match_.take(sum->result(), CUDNN_REDUCE_TENSOR_ADD);
    return fits ? sum->result() : none;
  }

  double keep() const { return random_ ? share_kept(*random_) : 1; }
  bool has_key_rows(const Node& product) const {
    return is_matmul(product) && Scores::has_lengths(product, scores_.key_lengths, none, scores_.query_lengths);
  }

  /// Whether the value is P * difference * factor / keep.
  bool take_ds(ValueId id, double factor) {
    if (id == none || match_.shape(id) != scores_.shape) return false;
    const Product ds = match_.take_product(id);
    if (ds.factors.size() != 2 || std::ranges::count(ds.factors, p_) != 1) return false;
    const ValueId other = ds.factors[ds.factors[0] == p_];
    if (difference_ == none) difference_ = other;
    return other == difference_ && match_.agrees(ds.scalar, factor / keep());
  }

  bool take_dv(const Node& product) {
    const ValueId weights = has_key_rows(product) ? take_transpose(product["a"]) : none;
    if (weights == none || match_.shape(weights) != scores_.shape) return false;
    Product kept = match_.take_product(weights);
    random_ = take_dropout(match_, kept, scores_.shape);
    dy_ = product["b"];
    dv_ = take_shared(product);
    return kept.factors == std::vector{p_} && match_.agrees(kept.scalar, 1 / keep()) && dv_ != none;
  }

  bool take_dk(const Node& product) {
    if (!has_key_rows(product) || product["b"] != scores_.q || !take_ds(take_transpose(product["a"]), scores_.scale))
      return false;
    dk_ = take_shared(product);
    return dk_ != none;
  }

  bool take_difference() {
    const Node* difference = match_.take(difference_, CUDNN_POINTWISE_SUB);
    if (!difference) return false;
    Product dp = match_.take_product((*difference)["x"]);
    if (take_dropout(match_, dp, scores_.shape) != random_ || dp.factors.size() != 1 || !match_.agrees(dp.scalar, 1))
      return false;
    const Node* product = match_.take(dp.factors[0], CUDNN_BACKEND_OPERATION_MATMUL_DESCRIPTOR);
    if (!product || (*product)["a"] != dy_ || !scores_.suits_values(match_, (*product)["b"], 3) ||
        !Scores::has_lengths(*product, scores_.query_lengths, scores_.key_lengths, none)) {
      return false;
    }
    v_transposed_ = (*product)["b"];

    d_ = (*difference)["b"];
    const Product d = match_.take_product(d_);
    const Node* sum = d.factors.size() == 1 ? match_.take(d.factors[0], CUDNN_REDUCE_TENSOR_ADD) : nullptr;
    if (!sum || !match_.agrees(d.scalar, keep()) || match_.shape(d.factors[0]) != match_.shape(scores_.lse))
      return false;
    const Node* terms = match_.take((*sum)["x"], CUDNN_POINTWISE_MUL);
    if (!terms || ((*terms)["x"] != dy_ && (*terms)["b"] != dy_)) return false;
    y_ = (*terms)[(*terms)["x"] == dy_ ? "b" : "x"];
    return match_.shape(terms->result()) == match_.shape(dy_);
  }

  bool take_dq(const Node& product) {
    if (!is_matmul(product) || !Scores::has_lengths(product, scores_.query_lengths, none, scores_.key_lengths) ||
        take_transpose(product["b"]) != scores_.k_transposed || !take_ds(product["a"], scores_.scale)) {
      return false;
    }
    // cuDNN adds up dQ with atomics, in floats that the graph then converts.
    dq_ = product.result();
    const Node* conversion = match_.only_reader(dq_);
    if (conversion && match_[dq_].type == CUDNN_DATA_FLOAT &&
        match_.take(conversion->result(), CUDNN_POINTWISE_IDENTITY)) {
      dq_sums_ = std::exchange(dq_, conversion->result());
    }
    return true;
  }

  bool take_dbias(const Node& sum) {
    dbias_ = sum.result();
    return !is_matmul(sum) && sum.mode() == CUDNN_REDUCE_TENSOR_ADD && scores_.bias != none &&
           match_.shape(dbias_) == match_.shape(scores_.bias) && take_ds(sum["x"], 1);
  }

  void lower(Lowering& to) const {
    AttentionBackward p{scores_.attention(to, transposed(to.read(v_transposed_, "v")), random_),
                        to.read(y_, "y"),
                        to.read(scores_.lse, "lse"),
                        to.read(dy_, "dy"),
                        to.write(dq_, "dq"),
                        to.write(dk_, "dk"),
                        to.write(dv_, "dv"),
                        dbias_ == none ? Tensor{} : to.write(dbias_, "dbias")};
    p.deterministic = dq_sums_ == none && dbias_ == none;  // That is how cudnn-frontend asks for it.
    add_attention(to, p);
  }

  Match match_;
  Scores scores_;
  const Node* random_ = nullptr;
  ValueId p_, difference_ = none, d_ = none, v_transposed_ = none, y_ = none, dy_ = none;
  ValueId dq_ = none, dq_sums_ = none, dk_ = none, dv_ = none, dbias_ = none;
};

}  // namespace

std::optional<Group> match_attention_gradient(Match match, const Node& exponential) {
  const ValueId p = exponential.result();
  if (!match.take(p, CUDNN_POINTWISE_EXP)) return std::nullopt;
  const std::optional<Scores> scores = take_scores(match, exponential["x"], true);
  if (!scores || scores->lse == none) return std::nullopt;
  const Shape& shape = scores->shape;
  if (match.shape(scores->lse) != Shape{shape[0], shape[1], shape[2], 1}) return std::nullopt;
  return GradientMatch(std::move(match), *scores, p).find();
}

}  // namespace tierdnn::graph
