/// @file
/// Tier 2's patterns. Pointwise chains need none, since a virtual result waits as a formula until it is used.
#pragma once

#include "api/graph/fusion/match.hpp"
#include "api/graph/nodes/norm.hpp"

namespace tierdnn::graph {

/// Groups that share no node.
std::vector<Group> find_fusions(const Lowering& to);

/// Each looks for its pattern around one node, which the match has taken.
std::optional<Group> match_attention(Match match, const Node& last);
std::optional<Group> match_attention_gradient(Match match, const Node& exponential);
std::optional<Group> match_epilogue(Match match, const Node& node);
std::optional<Group> match_norm_epilogue(Match match, const Node& node);

/// These add one problem for the whole node, or return false if none fits.
bool add_fused_norm(Lowering& to, const Node& node, const Norm& norm, const Tail& tail);
bool add_fused_norm_gradient(Lowering& to, const Node& node, const Norm& norm);

/// Whether batch norm's own problem can take the forward node.
bool suits_batch_norm(const Lowering& to, const Node& node);

}  // namespace tierdnn::graph
