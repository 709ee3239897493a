/// @file
/// The part that attention's two graphs share: from q and k to the masked scores.
#pragma once

#include "api/contract/problems/attention.hpp"
#include "api/graph/fusion/match.hpp"

namespace tierdnn::graph {

struct Masks {
  ValueId query_lengths = none, key_lengths = none;
  Causal causal = Causal::none;
  int window = 0;
};

/// Takes the conditions under which scores are kept. Nothing unless they mean exactly what the problem's masks can.
std::optional<Masks> take_masks(Match& match, const std::vector<ValueId>& conditions, const Shape& scores);

struct Scores : Masks {
  /// Whether a product's lengths, where it has them, are these. Then they cut off only what the masks do.
  static bool has_lengths(const Node& product, ValueId m, ValueId n, ValueId k);
  /// Whether v, which has its keys along `keys_axis`, goes with k.
  bool suits_values(const Match& match, ValueId v, int keys_axis) const;
  /// The problem's inputs. `random` is the node that draws dropout's mask, or null.
  Attention attention(Lowering& to, const Tensor& v, const Node* random) const;

  Shape shape;
  ValueId q = none, k_transposed = none, bias = none;
  ValueId lse = none;  ///< What the backward pass subtracts.
  double scale = 1;
};

std::optional<Scores> take_scores(Match& match, ValueId id, bool is_backward);

/// Removes a Bernoulli mask from the factors and returns its node, or null if there is none.
const Node* take_dropout(Match& match, Product& product, const Shape& scores);

}  // namespace tierdnn::graph
