/// @file
/// The forward pass with an epilogue, which takes each sum before it is rounded.
#include "tier0_cpu_reference/convolve.hpp"
#include "tier0_cpu_reference/epilogue.hpp"
#include "tier0_cpu_reference/reference.hpp"

namespace tierdnn::tier0 {
namespace {

// [fused]
template <class T>
void fused_convolution(const Convolution& conv, ImageView<const T> x, ImageView<const T> w, const Epilogue& epilogue,
                       const Tensor& y) {
  in_parallel(conv.N, conv.K, [&](int n, int k) {
    for (const Point p : each_point(conv.P)) store(epilogue, convolve(conv, x, w, n, k, p), y, n, k, p);
  });
}
// [fused]

void run(const FusedConvolution& p, const Context&) {
  with_type(p.x.type, [&]<class T>() { fused_convolution<T>(p.conv, p.x, p.w, p.epilogue, p.y); });
}

}  // namespace

Rungs convolution_fused_rungs() { return {reference<FusedConvolution>(run)}; }

}  // namespace tierdnn::tier0
