/// @file
/// Convolution's ladder, from the top down. Which rung is fastest depends on the problem, so each gives its cost.
#include "api/contract/rung.hpp"

namespace tierdnn::tier2 {

Rungs dp4a_rungs(), depthwise_tiles_rungs(), depthwise_rungs(), col2im_mma_rungs(), direct_mma_rungs(),
    few_channels_rungs(), few_results_rungs(), merged_groups_rungs(), fft_rungs(), winograd_rungs();
Rungs hopper_rungs(), mma_sync_rungs(), register_tiles_rungs(), implicit_gemm_rungs();
Rungs gemm_1x1_rungs(), im2col_gemm_rungs(), direct_rungs();
Rungs im2col_transform_rungs(), im2col_bundles_rungs();

Rungs convolution_rungs() {
  return join({dp4a_rungs(), depthwise_tiles_rungs(), depthwise_rungs(), col2im_mma_rungs(), direct_mma_rungs(),
               few_channels_rungs(), few_results_rungs(), merged_groups_rungs(), fft_rungs(), winograd_rungs(),
               hopper_rungs(), mma_sync_rungs(), register_tiles_rungs(), implicit_gemm_rungs(), gemm_1x1_rungs(),
               im2col_gemm_rungs(), direct_rungs(), im2col_transform_rungs(), im2col_bundles_rungs()});
}

}  // namespace tierdnn::tier2
