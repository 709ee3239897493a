/// @file
/// Tier 1: one plain kernel for each operation.
#include "api/contract/rung.hpp"

namespace tierdnn::tier1 {

Rungs convolution_rungs(), activation_rungs(), pooling_rungs(), softmax_rungs(), tensor_operation_rungs();

Rungs rungs() {
  return join({convolution_rungs(), activation_rungs(), pooling_rungs(), softmax_rungs(), tensor_operation_rungs()});
}

}  // namespace tierdnn::tier1
