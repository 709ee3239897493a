#include "api/graph/nodes/nodes.hpp"

namespace tierdnn::graph {

void lower_node(Lowering& to, const Node& node) {
  const auto alone = [&](const char* result) { return Tail{.result = to.write(node, result)}; };
  switch (node.kind) {
    case CUDNN_BACKEND_OPERATION_POINTWISE_DESCRIPTOR: return lower_pointwise(to, node);
    case CUDNN_BACKEND_OPERATION_RNG_DESCRIPTOR: return lower_random(to, node);
    case CUDNN_BACKEND_OPERATION_CONVOLUTION_FORWARD_DESCRIPTOR: return lower_convolution(to, node, alone("y"));
    case CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_DATA_DESCRIPTOR:
    case CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_FILTER_DESCRIPTOR: return lower_convolution_gradient(to, node);
    case CUDNN_BACKEND_OPERATION_MATMUL_DESCRIPTOR: return lower_matmul(to, node, alone("c"));
    case CUDNN_BACKEND_OPERATION_RESAMPLE_FWD_DESCRIPTOR: return lower_pooling(to, node);
    case CUDNN_BACKEND_OPERATION_RESAMPLE_BWD_DESCRIPTOR: return lower_pooling_gradient(to, node);
    case CUDNN_BACKEND_OPERATION_REDUCTION_DESCRIPTOR: return lower_reduction(to, node);
    case CUDNN_BACKEND_OPERATION_GEN_STATS_DESCRIPTOR: return lower_statistics(to, node);
    case CUDNN_BACKEND_OPERATION_RESHAPE_DESCRIPTOR: return lower_reshape(to, node);
    case CUDNN_BACKEND_OPERATION_CONCAT_DESCRIPTOR: return lower_concatenation(to, node);
    case CUDNN_BACKEND_OPERATION_NORM_FORWARD_DESCRIPTOR: return lower_norm(to, node, alone("y"));
    case CUDNN_BACKEND_OPERATION_NORM_BACKWARD_DESCRIPTOR: return lower_norm_gradient(to, node);
    case CUDNN_BACKEND_OPERATION_SDPA_FWD_DESCRIPTOR: return lower_attention(to, node);
    case CUDNN_BACKEND_OPERATION_SDPA_BWD_DESCRIPTOR: return lower_attention_gradient(to, node);
    default: refuse(CUDNN_STATUS_NOT_SUPPORTED, "TierDNN leaves out this kind of node");
  }
}

}  // namespace tierdnn::graph
