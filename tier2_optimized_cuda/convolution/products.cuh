/// @file
/// Each pass of one group as a matrix product C = A B, whose matrices exist only as index arithmetic.
///
/// | Pass            | Rows | Columns | Depth  | A  | B                |
/// |-----------------|------|---------|--------|----|------------------|
/// | Forward         | k    | (n, p)  | (c, r) | w  | x, unrolled      |
/// | Backward data   | c    | (n, h)  | (k, r) | w  | dy, unrolled     |
/// | Backward filter | k    | (c, r)  | (n, p) | dy | x, unrolled      |
///
/// A kernel written against `a`, `b` and `store` therefore serves all three passes.
#pragma once

#include "tier2_optimized_cuda/convolution/indexing.cuh"

namespace tierdnn::tier2 {

struct ProductSize {
  int rows, columns, depth;
};

constexpr int count_of(int outer, Point size) { return outer * static_cast<int>(volume(size)); }

constexpr ProductSize product_size(const ConvolutionForward& p) {
  return {p.conv.Kg, count_of(p.conv.N, p.conv.P), count_of(p.conv.Cg, p.conv.R)};
}

constexpr ProductSize product_size(const ConvolutionBackwardData& p) {
  return {p.conv.Cg, count_of(p.conv.N, p.conv.H), count_of(p.conv.Kg, p.conv.R)};
}

constexpr ProductSize product_size(const ConvolutionBackwardFilter& p) {
  return {p.conv.Kg, count_of(p.conv.Cg, p.conv.R), count_of(p.conv.N, p.conv.P)};
}

template <class T>
struct Operands {
  using Real = Accumulator<T>;

  Operands(const ConvolutionProblem& p) : conv(p.conv), x(p.x), w(p.w), y(p.y), blend(p.blend) {}

  /// An entry of the matrix that im2col would have stored.
  __device__ Real unrolled_x(int group, int channel_and_tap, int image_and_output) const {
    const auto [c, r] = conv.taps.unflatten(channel_and_tap);
    const auto [n, p] = conv.outputs.unflatten(image_and_output);
    const Point h = conv.input_cell(p, r);
    return inside(h, conv.H) ? widen(x(n, group * conv.Cg + c, h)) : 0;
  }

  Indexing conv;
  ImageView<T> x, w, y;
  Blend blend;
};

template <class Pass, class T>
struct Product;

// [forward]
template <class T>
struct Product<ConvolutionForward, T> : Operands<T> {
  using Operands<T>::conv, Operands<T>::w, Operands<T>::y, Operands<T>::blend;

  __device__ Accumulator<T> a(int group, int k, int depth) const {
    const auto [c, r] = conv.taps.unflatten(depth);
    return widen(w(group * conv.Kg + k, c, r));
  }

  __device__ Accumulator<T> b(int group, int depth, int column) const { return this->unrolled_x(group, depth, column); }

  __device__ void store(int group, int k, int column, Accumulator<T> sum) const {
    const auto [n, p] = conv.outputs.unflatten(column);
    blend.store(y(n, group * conv.Kg + k, p), sum);
  }
};
// [forward]

template <class T>
struct Product<ConvolutionBackwardData, T> : Operands<T> {
  using Operands<T>::conv, Operands<T>::x, Operands<T>::w, Operands<T>::y, Operands<T>::blend;

  __device__ Accumulator<T> a(int group, int c, int depth) const {
    const auto [k, r] = conv.taps.unflatten(depth);
    return widen(w(group * conv.Kg + k, c, r));
  }

  __device__ Accumulator<T> b(int group, int depth, int column) const {
    const auto [k, r] = conv.taps.unflatten(depth);
    const auto [n, h] = conv.inputs.unflatten(column);
    const Point p = conv.output_cell(h, r);
    return inside(p, conv.P) ? widen(y(n, group * conv.Kg + k, p)) : 0;
  }

  /// With a stride, B has zeros where a tap steps over the cell, and a weight that is not finite turns those into NaN.
  __device__ double sum_without_zeros(int group, int c, int n, Point h) const {
    double sum = 0;
    for (int depth = 0; depth < count_of(conv.Kg, conv.R) && !isnan(sum); ++depth) {
      const auto [k, r] = conv.taps.unflatten(depth);
      const Point p = conv.output_cell(h, r);
      if (inside(p, conv.P)) sum += a(group, c, depth) * widen(y(n, group * conv.Kg + k, p));
    }
    return sum;
  }

  __device__ void store(int group, int c, int column, Accumulator<T> sum) const {
    const auto [n, h] = conv.inputs.unflatten(column);
    if (isnan(sum)) sum = sum_without_zeros(group, c, n, h);
    blend.store(x(n, group * conv.Cg + c, h), sum);
  }
};

template <class T>
struct Product<ConvolutionBackwardFilter, T> : Operands<T> {
  using Operands<T>::conv, Operands<T>::w, Operands<T>::y, Operands<T>::blend;

  __device__ Accumulator<T> a(int group, int k, int depth) const {
    const auto [n, p] = conv.outputs.unflatten(depth);
    return widen(y(n, group * conv.Kg + k, p));
  }

  __device__ Accumulator<T> b(int group, int depth, int column) const { return this->unrolled_x(group, column, depth); }

  __device__ void store(int group, int k, int column, Accumulator<T> sum) const {
    const auto [c, r] = conv.taps.unflatten(column);
    blend.store(w(group * conv.Kg + k, c, r), sum);
  }
};

}  // namespace tierdnn::tier2
