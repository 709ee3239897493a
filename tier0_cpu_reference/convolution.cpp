/// @file
/// Convolution, by its definition. All three passes sum the same products, each over different indices.
#include "tier0_cpu_reference/convolve.hpp"
#include "tier0_cpu_reference/plane_sums.hpp"
#include "tier0_cpu_reference/reference.hpp"

namespace tierdnn::tier0 {
namespace {

// [forward]
template <class T>
void convolution_forward(const Convolution& conv, ImageView<const T> x, ImageView<const T> w, ImageView<T> y,
                         Blend blend) {
  in_parallel(conv.N, conv.K, [&](int n, int k) {
    for (const Point p : each_point(conv.P)) blend.store(y(n, k, p), convolve(conv, x, w, n, k, p));
  });
}
// [forward]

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

void run(const ConvolutionForward& p, const Context&) {
  with_type(p.x.type, [&]<class T>() { convolution_forward<T>(p.conv, p.x, p.w, p.y, p.blend); });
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

}  // namespace

Rungs convolution_fused_rungs(), convolution_integer_rungs(), im2col_rungs();

Rungs convolution_rungs() {
  const Rungs passes{reference<ConvolutionForward>(run), reference<ConvolutionBackwardData>(run),
                     reference<ConvolutionBackwardFilter>(run), reference<ConvolutionBackwardBias>(run)};
  return join({passes, convolution_fused_rungs(), convolution_integer_rungs(), im2col_rungs()});
}

}  // namespace tierdnn::tier0
