/// @file
/// The Hopper kernels for bfloat16. Each type has a file of its own, so that they compile side by side.
#include "tier2_optimized_cuda/convolution/hopper/jobs.cuh"

namespace tierdnn::tier2::hopper {

template void launch<BFloat16>(const WindowProduct&, const PartialSums&, int, const Context&);
template void launch<BFloat16>(const GradientProduct&, const PartialSums&, bool, int, const Context&);

}  // namespace tierdnn::tier2::hopper
