/// @file
/// Convolution's ladder, from the top down. Which rung is fastest depends on the problem, so each gives its cost.
#include "api/contract/rung.hpp"

namespace tierdnn::tier2 {

Rungs depthwise_tiles_fprop_rungs(), depthwise_tiles_wgrad_rungs(), depthwise_fprop_rungs(), depthwise_wgrad_rungs();
Rungs diagonal_rungs(), col2im_mma_rungs(), direct_mma_fprop_rungs(), direct_mma_wgrad_rungs();
Rungs few_channels_rungs(), few_results_rungs(), merged_groups_rungs(), patches_rungs();
Rungs narrow_groups_fprop_rungs(), narrow_groups_wgrad_rungs(), precomputed_rungs();
Rungs streaming_rungs(), dot_products_rungs();
Rungs fft_rungs(), winograd_rungs();
Rungs tap_reuse_fprop_rungs(), tap_reuse_wgrad_rungs(), planar_rungs(), cluster_split_k_rungs();
Rungs dp4a_rungs(), hopper_rungs(), mma_sync_rungs(), register_tiles_rungs(), implicit_gemm_rungs();
Rungs gemm_1x1_rungs(), im2col_gemm_rungs();
Rungs direct_fprop_rungs(), direct_wgrad_rungs(), halo_rungs();
Rungs im2col_transform_rungs(), im2col_channel_vectors_rungs();

Rungs convolution_rungs() {
  const Rungs special_shapes =
      join({dp4a_rungs(), diagonal_rungs(), depthwise_tiles_fprop_rungs(), depthwise_tiles_wgrad_rungs(),
            depthwise_fprop_rungs(), depthwise_wgrad_rungs(), col2im_mma_rungs(), direct_mma_fprop_rungs(),
            direct_mma_wgrad_rungs(), few_channels_rungs(), few_results_rungs(), narrow_groups_fprop_rungs(),
            narrow_groups_wgrad_rungs(), merged_groups_rungs(), patches_rungs(), precomputed_rungs(), streaming_rungs(),
            dot_products_rungs()});
  const Rungs gemms =
      join({tap_reuse_fprop_rungs(), tap_reuse_wgrad_rungs(), planar_rungs(), cluster_split_k_rungs(), hopper_rungs(),
            mma_sync_rungs(), register_tiles_rungs(), implicit_gemm_rungs(), gemm_1x1_rungs(), im2col_gemm_rungs()});
  return join({special_shapes, fft_rungs(), winograd_rungs(), gemms, direct_fprop_rungs(), direct_wgrad_rungs(),
               halo_rungs(), im2col_transform_rungs(), im2col_channel_vectors_rungs()});
}

}  // namespace tierdnn::tier2
