/// @file
/// Tier 0: one definition for each operation.
#include "api/contract/rung.hpp"

namespace tierdnn::tier0 {

Rungs activation_rungs();
Rungs batch_norm_rungs();
Rungs convolution_rungs();
Rungs divisive_norm_rungs();
Rungs dropout_rungs();
Rungs lrn_rungs();
Rungs pooling_rungs();
Rungs recurrent_rungs();
Rungs reduction_rungs();
Rungs reshape_rungs();
Rungs softmax_rungs();
Rungs spatial_transformer_rungs();
Rungs tensor_operation_rungs();

Rungs rungs() {
  return join({
      activation_rungs(),
      batch_norm_rungs(),
      convolution_rungs(),
      divisive_norm_rungs(),
      dropout_rungs(),
      lrn_rungs(),
      pooling_rungs(),
      recurrent_rungs(),
      reduction_rungs(),
      reshape_rungs(),
      softmax_rungs(),
      spatial_transformer_rungs(),
      tensor_operation_rungs(),
  });
}

}  // namespace tierdnn::tier0
