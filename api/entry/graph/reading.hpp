/// @file
/// From descriptors to a Graph.
#pragma once

#include "api/entry/graph/object.hpp"

namespace tierdnn::backend {

/// Each refuses what is wrong in the descriptor by itself. What we only lack is left for read_graph() to say.
void check_tensor(const Object& tensor);
void check_node(const Object& node);

/// Refuses a graph that is wrong, and with CUDNN_STATUS_NOT_SUPPORTED one that no engine takes.
graph::Graph read_graph(const Object& descriptor);

}  // namespace tierdnn::backend
