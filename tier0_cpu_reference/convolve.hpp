/// @file
/// Where a tap lands, and the sum for one output.
#pragma once

#include "api/contract/problems/convolution.hpp"
#include "tier0_cpu_reference/box.hpp"

namespace tierdnn::tier0 {

// [input_cell]
/// The input cell that filter tap r meets when it computes output cell p. It may lie in the padding.
constexpr Point input_cell(const Convolution& conv, Point p, Point r) {
  const Point tap = conv.flip ? conv.R - 1 - r : r;
  return p * conv.stride - conv.pad + tap * conv.dilation;
}
// [input_cell]

// [in_image]
/// The taps whose input cells, for output p, are in the image. The others meet zeros.
inline Box taps_in_image(const Convolution& conv, Point p) {
  const Point step = conv.flip ? Point{} - conv.dilation : conv.dilation;
  return steps_inside(input_cell(conv, p, {}), step, conv.R, conv.H);
}

/// The outputs for which tap r's input cell is in the image.
inline Box outputs_in_image(const Convolution& conv, Point r) {
  return steps_inside(input_cell(conv, {}, r), conv.stride, conv.P, conv.H);
}
// [in_image]

// [convolve]
/// y(n,k,p) is the sum of x(n,c,h) w(k,c,r) over the taps r and the channels c of k's group.
template <class X, class W>
double convolve(const Convolution& conv, ImageView<const X> x, ImageView<const W> w, int n, int k, Point p) {
  const int first_c = k / conv.Kg * conv.Cg;
  double sum = 0;
  for (const Point r : taps_in_image(conv, p)) {
    const Point h = input_cell(conv, p, r);
    for (int c = 0; c < conv.Cg; ++c) sum += static_cast<double>(x(n, first_c + c, h)) * w(k, c, r);
  }
  return sum;
}
// [convolve]

}  // namespace tierdnn::tier0
