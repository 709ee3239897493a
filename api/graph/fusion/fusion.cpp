#include "api/graph/fusion/fusion.hpp"

namespace tierdnn::graph {

// [find]
std::vector<Group> find_fusions(const Lowering& to) {
  std::vector<Group> groups;
  std::vector<bool> spoken_for(to.graph.nodes.size());
  const auto look_for = [&](auto pattern, const auto& starts_at) {
    for (const Node& node : to.graph.nodes) {
      Match match(to, spoken_for);
      if (!starts_at(node) || !match.take(&node)) continue;
      std::optional<Group> group = pattern(match, node);
      if (!group) continue;
      for (const int member : group->nodes) spoken_for[member] = true;
      groups.push_back(*std::move(group));
    }
  };
  // The largest first: an epilogue would take the scale away from attention's first product.
  look_for(match_attention, is_matmul);
  look_for(match_attention_gradient, [](const Node& node) { return node.is(CUDNN_POINTWISE_EXP); });
  look_for(match_epilogue, [](const Node& node) {
    return is_matmul(node) || node.kind == CUDNN_BACKEND_OPERATION_CONVOLUTION_FORWARD_DESCRIPTOR;
  });
  look_for(match_norm_epilogue, [&](const Node& node) { return suits_batch_norm(to, node); });
  return groups;
}
// [find]

}  // namespace tierdnn::graph
