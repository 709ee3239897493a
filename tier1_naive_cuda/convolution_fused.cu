/// @file
/// The forward pass with an epilogue, which takes each sum before it is rounded.
#include "device_math/epilogue.cuh"
#include "tier1_naive_cuda/convolve.cuh"

namespace tierdnn::tier1 {
namespace {

template <class T>
__global__ void fused_convolution_kernel(Convolution conv, ImageView<const T> x, ImageView<const T> w,
                                         math::DeviceEpilogue<LongSum> epilogue) {
  const std::int64_t outputs = volume(conv.P) * conv.N * conv.K;
  for (std::int64_t i = blockIdx.x * blockDim.x + threadIdx.x; i < outputs; i += gridDim.x * blockDim.x) {
    const auto [n, k, p] = unflatten(i, conv.K, conv.P);
    epilogue.store(convolve<LongSum>(conv, x, w, n, k, p), n, k, p);
  }
}

void run(const FusedConvolution& p, const Context& context) {
  with_type(p.x.type, [&]<class T>() {
    fused_convolution_kernel<T><<<blocks_for(p.y.elements()), block_threads, 0, context.stream>>>(
        p.conv, p.x, p.w, math::DeviceEpilogue<LongSum>(p.epilogue, p.y));
  });
}

}  // namespace

Rungs convolution_fused_rungs() { return {naive<FusedConvolution>(run)}; }

}  // namespace tierdnn::tier1
