/// @file
/// The ladders of the primitives that memory bandwidth limits. Within a primitive, the fastest rung comes first.
#include "api/contract/rung.hpp"

namespace tierdnn::tier2 {

Rungs activation_rungs();
Rungs batch_norm_forward_rungs();
Rungs batch_norm_backward_rungs();
Rungs divisive_norm_rungs();
Rungs dropout_rungs();
Rungs grid_rungs();
Rungs im2col_transform_rungs();
Rungs im2col_bundles_rungs();
Rungs lrn_rungs();
Rungs global_pooling_rungs();
Rungs pooling_bands_rungs();
Rungs pooling_forward_rungs();
Rungs pooling_backward_rungs();
Rungs reduction_rungs();
Rungs resize_rungs();
Rungs sampler_rungs();
Rungs softmax_rungs();
Rungs transpose_rungs();
Rungs tensor_operation_rungs();
Rungs tiling_rungs();

Rungs memory_bound_rungs() {
  return join({
      activation_rungs(),
      batch_norm_forward_rungs(),
      batch_norm_backward_rungs(),
      divisive_norm_rungs(),
      dropout_rungs(),
      grid_rungs(),
      im2col_transform_rungs(),
      im2col_bundles_rungs(),
      lrn_rungs(),
      global_pooling_rungs(),
      pooling_bands_rungs(),
      pooling_forward_rungs(),
      pooling_backward_rungs(),
      reduction_rungs(),
      resize_rungs(),
      sampler_rungs(),
      softmax_rungs(),
      transpose_rungs(),
      tensor_operation_rungs(),
      tiling_rungs(),
  });
}

}  // namespace tierdnn::tier2
