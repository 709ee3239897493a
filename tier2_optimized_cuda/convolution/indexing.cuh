/// @file
/// The index arithmetic that turns a convolution into a matrix product.
///
/// A matrix has two indices and an image has more, so one matrix index stands for a pair: (image, cell) or
/// (channel, tap). Such indices are 32 bits wide, for speed; addresses still have 64.
#pragma once

#include <algorithm>

#include "api/contract/problems/convolution.hpp"
#include "api/contract/rung.hpp"
#include "tier2_optimized_cuda/common/fast_divmod.cuh"

namespace tierdnn::tier2 {

/// Any pass. A gradient takes the place of the tensor that it belongs to.
struct ConvolutionProblem {
  ConvolutionProblem(const ConvolutionForward& p) : conv(p.conv), x(p.x), w(p.w), y(p.y), blend(p.blend) {}
  ConvolutionProblem(const IntegerConvolution& p) : conv(p.conv), x(p.x), w(p.w), y(p.y), blend(p.blend) {}
  ConvolutionProblem(const FusedConvolution& p) : conv(p.conv), x(p.x), w(p.w), y(p.y), blend{p.epilogue.alpha} {}
  ConvolutionProblem(const ConvolutionBackwardData& p) : conv(p.conv), x(p.dx), w(p.w), y(p.dy), blend(p.blend) {}
  ConvolutionProblem(const ConvolutionBackwardFilter& p) : conv(p.conv), x(p.x), w(p.dw), y(p.dy), blend(p.blend) {}

  Convolution conv;
  Tensor x, w, y;
  Blend blend;
};

/// An image and one of its cells, or a channel and one of its taps.
struct Pair {
  int outer;
  Point at;
};

struct PointDivmod {
  PointDivmod(Point size) : d(size.d), h(size.h), w(size.w) {}

  /// The i-th pair, with w varying fastest.
  __device__ Pair unflatten(int i) const {
    const FastDivmod::Result by_w = w.divide(i);
    const FastDivmod::Result by_h = h.divide(by_w.quotient);
    const FastDivmod::Result by_d = d.divide(by_h.quotient);
    return {by_d.quotient, {by_d.remainder, by_h.remainder, by_w.remainder}};
  }

  FastDivmod d, h, w;
};

/// A convolution with its divisions prepared and its flip folded into the taps' step.
struct Indexing : Convolution {
  Indexing(const Convolution& conv)
      : Convolution(conv),
        inputs(conv.H),
        taps(conv.R),
        outputs(conv.P),
        by_stride(conv.stride),
        first_tap((conv.flip ? (conv.R - 1) * conv.dilation : Point{}) - conv.pad),
        tap_step(conv.flip ? Point{} - conv.dilation : conv.dilation) {}

  /// The input cell that tap r meets at output p. It may lie in the padding.
  __device__ Point input_cell(Point p, Point r) const { return p * stride + first_tap + r * tap_step; }

  /// The output at which tap r meets input h, or a point outside the output if it never does.
  __device__ Point output_cell(Point h, Point r) const {
    const Point scaled = h - first_tap - r * tap_step;
    return {exact_quotient(scaled.d, by_stride.d), exact_quotient(scaled.h, by_stride.h),
            exact_quotient(scaled.w, by_stride.w)};
  }

  PointDivmod inputs, taps, outputs, by_stride;
  Point first_tap, tap_step;

 private:
  __device__ static int exact_quotient(int n, FastDivmod divisor) {
    const auto [quotient, remainder] = divisor.divide(max(n, 0));
    return n >= 0 && remainder == 0 ? quotient : -1;
  }
};

/// Leaves room to round any index up to a whole tile.
inline Support indices_fit_32_bits(const Convolution& conv) {
  if (conv.pad_end != conv.pad) return decline("the padding differs between an image's two ends");
  const std::int64_t cells = std::max(volume(conv.H), volume(conv.P)) * conv.N;
  const std::int64_t taps = volume(conv.R) * std::max(conv.C, conv.K);
  return std::max(cells, taps) <= 1 << 30 ? accept : decline("a side of the matrix is longer than 2^30");
}

}  // namespace tierdnn::tier2
