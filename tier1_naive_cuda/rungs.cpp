/// @file
/// Tier 1: one plain kernel for each operation.
#include "api/contract/rung.hpp"

namespace tierdnn::tier1 {

Rungs activation_rungs();
Rungs convolution_rungs();
Rungs dropout_rungs();
Rungs pooling_rungs();
Rungs softmax_rungs();
Rungs tensor_operation_rungs();

Rungs rungs() {
  return join({
      activation_rungs(),
      convolution_rungs(),
      dropout_rungs(),
      pooling_rungs(),
      softmax_rungs(),
      tensor_operation_rungs(),
  });
}

}  // namespace tierdnn::tier1
