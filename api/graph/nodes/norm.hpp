/// @file
/// What a norm's two nodes share.
#pragma once

#include "api/graph/nodes/nodes.hpp"

namespace tierdnn::graph {

struct Norm {
  /// Refuses a node whose tensors do not fit x.
  Norm(Lowering& to, const Node& node);

  int mode;
  Tensor x, scale;
  Shape statistics;
};

/// Whether the forward node reads the mean and the inverse deviation, which it would otherwise write.
inline bool is_given_its_statistics(const Node& node) {
  return node.kind == CUDNN_BACKEND_OPERATION_NORM_FORWARD_DESCRIPTOR && node.mode() == CUDNN_BATCH_NORM &&
         node.number("phase") == double{CUDNN_NORM_FWD_INFERENCE};
}

}  // namespace tierdnn::graph
