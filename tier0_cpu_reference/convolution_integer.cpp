/// @file
/// The forward pass on 8-bit integers.
#include "tier0_cpu_reference/convolve.hpp"
#include "tier0_cpu_reference/reference.hpp"

namespace tierdnn::tier0 {
namespace {

/// A double holds every such sum exactly. The store rounds to nearest even, and saturates.
template <class X, class Y>
void integer_convolution(const Convolution& conv, ImageView<const X> x, ImageView<const std::int8_t> w, ImageView<Y> y,
                         Blend blend) {
  in_parallel(conv.N, conv.K, [&](int n, int k) {
    for (const Point p : each_point(conv.P)) blend.store(y(n, k, p), convolve(conv, x, w, n, k, p));
  });
}

void run(const IntegerConvolution& p, const Context&) {
  with_types(p, [&]<class X, class Y>() { integer_convolution<X, Y>(p.conv, p.x, p.w, p.y, p.blend); });
}

}  // namespace

Rungs convolution_integer_rungs() { return {reference<IntegerConvolution>(run)}; }

}  // namespace tierdnn::tier0
