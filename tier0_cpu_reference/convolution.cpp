/// @file
/// Convolution, by its definition. All three passes sum the same products, each over different indices.
#include "api/contract/problems/convolution.hpp"

#include "tier0_cpu_reference/box.hpp"
#include "tier0_cpu_reference/epilogue.hpp"
#include "tier0_cpu_reference/plane_sums.hpp"
#include "tier0_cpu_reference/reference.hpp"

namespace tierdnn::tier0 {
namespace {

// [input_cell]
/// The input cell that filter tap r meets when it computes output cell p. It may lie in the padding.
constexpr Point input_cell(const Convolution& conv, Point p, Point r) {
  const Point tap = conv.flip ? conv.R - 1 - r : r;
  return p * conv.stride - conv.pad + tap * conv.dilation;
}
// [input_cell]

// [in_image]
/// The taps whose input cells, for output p, are in the image. The others meet zeros.
Box taps_in_image(const Convolution& conv, Point p) {
  const Point step = conv.flip ? Point{} - conv.dilation : conv.dilation;
  return steps_inside(input_cell(conv, p, {}), step, conv.R, conv.H);
}

/// The outputs for which tap r's input cell is in the image.
Box outputs_in_image(const Convolution& conv, Point r) {
  return steps_inside(input_cell(conv, {}, r), conv.stride, conv.P, conv.H);
}
// [in_image]

// [forward]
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

/// The three types differ only for integers, whose sums a double holds exactly.
template <class X, class W, class Y>
void convolution_forward(const Convolution& conv, ImageView<const X> x, ImageView<const W> w, ImageView<Y> y,
                         Blend blend) {
  in_parallel(conv.N, conv.K, [&](int n, int k) {
    for (const Point p : each_point(conv.P)) blend.store(y(n, k, p), convolve(conv, x, w, n, k, p));
  });
}
// [forward]

// [fused]
template <class T>
void fused_convolution(const Convolution& conv, ImageView<const T> x, ImageView<const T> w, const Epilogue& epilogue,
                       const Tensor& y) {
  in_parallel(conv.N, conv.K, [&](int n, int k) {
    for (const Point p : each_point(conv.P)) store(epilogue, convolve(conv, x, w, n, k, p), y, n, k, p);
  });
}
// [fused]

// [backward_data]
/// Wherever the forward pass added x(n,c,h) w(k,c,r) to y(n,k,p), this adds dy(n,k,p) w(k,c,r) to dx(n,c,h).
template <class T>
void convolution_backward_data(const Convolution& conv, ImageView<const T> w, ImageView<const T> dy, ImageView<T> dx,
                               Blend blend) {
  in_parallel(conv.N, conv.C, [&](int n, int c) {
    const int first_k = c / conv.Cg * conv.Kg;
    const int c_in_group = c % conv.Cg;
    PlaneSums sums(conv.H);
    for (const Point p : each_point(conv.P)) {
      for (const Point r : taps_in_image(conv, p)) {
        const Point h = input_cell(conv, p, r);
        for (int k = first_k; k < first_k + conv.Kg; ++k) sums[h] += double{dy(n, k, p)} * w(k, c_in_group, r);
      }
    }
    for (const Point h : each_point(conv.H)) blend.store(dx(n, c, h), sums[h]);
  });
}
// [backward_data]

// [backward_filter]
/// dw(k,c,r) is the sum of x(n,c,h) dy(n,k,p) over all images n and outputs p.
template <class T>
void convolution_backward_filter(const Convolution& conv, ImageView<const T> x, ImageView<const T> dy, ImageView<T> dw,
                                 Blend blend) {
  in_parallel(conv.K, conv.Cg, [&](int k, int c) {
    const int first_c = k / conv.Kg * conv.Cg;
    for (const Point r : each_point(conv.R)) {
      const Box outputs = outputs_in_image(conv, r);
      double sum = 0;
      for (int n = 0; n < conv.N; ++n) {
        for (const Point p : outputs) sum += double{x(n, first_c + c, input_cell(conv, p, r))} * dy(n, k, p);
      }
      blend.store(dw(k, c, r), sum);
    }
  });
}
// [backward_filter]

/// A channel's bias was added to all of its cells, so its gradient is the sum of theirs.
template <class T>
void convolution_backward_bias(Planes at, FlatView<const T> dy, FlatView<T> db, Blend blend) {
  for (std::int64_t c = 0; c < at.C; ++c) {
    double sum = 0;
    for (const auto [n, s] : each_index(at.N, at.S)) sum += dy[at(n, c, s)];
    blend.store(db[c], sum);
  }
}

// [im2col]
/// Row (c,r) and column (n,p) hold the input that tap r of channel c meets at output p of image n.
template <class T>
void im2col(const Convolution& conv, ImageView<const T> x, T* columns) {
  for (int c = 0; c < conv.C; ++c) {
    for (const Point r : each_point(conv.R)) {
      for (int n = 0; n < conv.N; ++n) {
        for (const Point p : each_point(conv.P)) {
          const Point h = input_cell(conv, p, r);
          *columns++ = inside(h, conv.H) ? x(n, c, h) : T(0);
        }
      }
    }
  }
}
// [im2col]

void run(const ConvolutionForward& p, const Context&) {
  with_type(p.x.type, [&]<class T>() { convolution_forward<T, T, T>(p.conv, p.x, p.w, p.y, p.blend); });
}

void run(const IntegerConvolution& p, const Context&) {
  with_types(p, [&]<class X, class Y>() { convolution_forward<X, std::int8_t, Y>(p.conv, p.x, p.w, p.y, p.blend); });
}

void run(const FusedConvolution& p, const Context&) {
  with_type(p.x.type, [&]<class T>() { fused_convolution<T>(p.conv, p.x, p.w, p.epilogue, p.y); });
}

void run(const ConvolutionBackwardData& p, const Context&) {
  with_type(p.w.type, [&]<class T>() { convolution_backward_data<T>(p.conv, p.w, p.dy, p.dx, p.blend); });
}

void run(const ConvolutionBackwardFilter& p, const Context&) {
  with_type(p.x.type, [&]<class T>() { convolution_backward_filter<T>(p.conv, p.x, p.dy, p.dw, p.blend); });
}

void run(const ConvolutionBackwardBias& p, const Context&) {
  with_type(p.dy.type, [&]<class T>() { convolution_backward_bias<T>(p.planes, p.dy, p.db, p.blend); });
}

void run(const Im2Col& p, const Context&) {
  with_type(p.x.type, [&]<class T>() { im2col<T>(p.conv, p.x, static_cast<T*>(p.columns.data)); });
}

}  // namespace

Rungs convolution_rungs() {
  return {reference<ConvolutionForward>(run),
          reference<IntegerConvolution>(run),
          reference<FusedConvolution>(run),
          reference<ConvolutionBackwardData>(run),
          reference<ConvolutionBackwardFilter>(run),
          reference<ConvolutionBackwardBias>(run),
          reference<Im2Col>(run)};
}

}  // namespace tierdnn::tier0
