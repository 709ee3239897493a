/// @file
/// The forward pass on 8-bit integers.
#include "tier1_naive_cuda/convolve.cuh"

namespace tierdnn::tier1 {
namespace {

// [integers]
/// The sum is exact, and a double keeps it so until the one rounding in the store.
template <class X, class Y>
__global__ void integer_convolution_kernel(Convolution conv, ImageView<const X> x, ImageView<const std::int8_t> w,
                                           ImageView<Y> y, Blend blend) {
  const std::int64_t outputs = volume(conv.P) * conv.N * conv.K;
  for (std::int64_t i = blockIdx.x * blockDim.x + threadIdx.x; i < outputs; i += gridDim.x * blockDim.x) {
    const auto [n, k, p] = unflatten(i, conv.K, conv.P);
    blend.store(y(n, k, p), static_cast<double>(convolve<std::int32_t>(conv, x, w, n, k, p)));
  }
}
// [integers]

void run(const IntegerConvolution& p, const Context& context) {
  with_types(p, [&]<class X, class Y>() {
    integer_convolution_kernel<X, Y>
        <<<blocks_for(p.y.elements()), block_threads, 0, context.stream>>>(p.conv, p.x, p.w, p.y, p.blend);
  });
}

}  // namespace

Rungs convolution_integer_rungs() { return {naive<IntegerConvolution>(run)}; }

}  // namespace tierdnn::tier1
