/// @file
/// Where a tap lands, and the sum for one output.
#pragma once

#include "api/contract/problems/convolution.hpp"
#include "tier1_naive_cuda/naive.cuh"

namespace tierdnn::tier1 {

/// How far tap r reaches from the input cell that lies under its output, p * stride.
__device__ inline Point tap_offset(const Convolution& conv, Point r) {
  return (conv.flip ? conv.R - 1 - r : r) * conv.dilation - conv.pad;
}

// [convolve]
template <class Sum, class X, class W>
__device__ Sum convolve(const Convolution& conv, ImageView<const X> x, ImageView<const W> w, int n, int k, Point p) {
  const int first_c = k / conv.Kg * conv.Cg;
  Sum sum = 0;
  for (const Point r : each_point(conv.R)) {
    const Point h = p * conv.stride + tap_offset(conv, r);
    if (!inside(h, conv.H)) continue;
    for (int c = 0; c < conv.Cg; ++c) sum += static_cast<Sum>(widen(x(n, first_c + c, h)) * widen(w(k, c, r)));
  }
  return sum;
}
// [convolve]

}  // namespace tierdnn::tier1
