/// @file
/// Tier 1: one plain kernel for each operation.
#include "api/contract/rung.hpp"
#include "simt/device.hpp"

namespace tierdnn::tier1 {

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
  Rungs all = join({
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
  for (AnyRung& rung : all) {
    rung.run = [launch = rung.run](const void* problem, const Context& context) {
      launch(problem, context);
      simt::check_launches();
    };
  }
  return all;
}

}  // namespace tierdnn::tier1
