/// @file
/// The kernels of the `cluster_split_k` rung.
#include "tier2_optimized_cuda/convolution/implicit_gemm/sm90/fprop_loader.cuh"
#include "tier2_optimized_cuda/convolution/implicit_gemm/sm90/wgrad_loader.cuh"
#include "tier2_optimized_cuda/gemm/10_cluster_split_k.cuh"

namespace tierdnn::tier2::hopper {

void launch_in_clusters(const FpropGemm& p, cudnnDataType_t type, int splits, simt::Stream stream) {
  with_small_type(type, [&]<class T>() {
    gemm::cluster_split_k::launch(FpropLoader<T, smallest_tile>(p, {}, splits), splits, stream);
  });
}

void launch_in_clusters(const TmaWgrad& p, cudnnDataType_t type, int splits, simt::Stream stream) {
  with_small_type(type, [&]<class T>() {
    gemm::cluster_split_k::launch(WgradLoader<T, smallest_tile>(p, splits), splits, stream);
  });
}

}  // namespace tierdnn::tier2::hopper
