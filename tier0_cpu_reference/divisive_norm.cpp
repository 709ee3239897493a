/// @file
/// Divisive normalisation, by its definition.
#include <cmath>

#include "api/contract/problems/local_norm.hpp"
#include "tier0_cpu_reference/box.hpp"
#include "tier0_cpu_reference/plane_sums.hpp"
#include "tier0_cpu_reference/reference.hpp"

namespace tierdnn::tier0 {
namespace {

// [forward]
/// The cells of p's window that lie in the image.
Box window_cells(const DivisiveNorm& norm, Point p) {
  return cells_inside({p - (norm.R - 1) / Point{2, 2, 2}, norm.R}, norm.H);
}

/// Every cell of the window is measured from the one mean, that of its centre p.
template <class T>
double energy(const DivisiveNorm& norm, ImageView<const T> x, double mean, int n, int c, Point p) {
  double squares = 0;
  for (const Point q : window_cells(norm, p)) squares += std::pow(x(n, c, q) - mean, 2);
  return norm.k + norm.a / volume(norm.R) * squares;
}

template <class T>
void divisive_norm_forward(const DivisiveNorm& norm, ImageView<const T> x, ImageView<const T> means, ImageView<T> y,
                           Blend blend) {
  for (const auto [n, c] : each_index(norm.N, norm.C)) {
    for (const Point p : each_point(norm.H)) {
      const double mean = means.data ? double{means(n, c, p)} : 0;
      blend.store(y(n, c, p), x(n, c, p) * std::pow(energy(norm, x, mean, n, c, p), -norm.b));
    }
  }
}
// [forward]

// [backward]
/// Whatever a distance x(q) - m(p) passes to x(q), it takes from m(p).
template <class T>
void divisive_norm_backward(const DivisiveNorm& norm, ImageView<const T> x, ImageView<const T> means,
                            ImageView<const T> dy, ImageView<T> dx, ImageView<T> dmeans, Blend blend) {
  for (const auto [n, c] : each_index(norm.N, norm.C)) {
    PlaneSums x_sums(norm.H), mean_sums(norm.H);
    for (const Point p : each_point(norm.H)) {
      const double mean = means.data ? double{means(n, c, p)} : 0;
      const double e = energy(norm, x, mean, n, c, p);
      const double de = -norm.b * dy(n, c, p) * x(n, c, p) * std::pow(e, -norm.b - 1);
      x_sums[p] += dy(n, c, p) * std::pow(e, -norm.b);
      for (const Point q : window_cells(norm, p)) {
        const double share = de * 2 * norm.a / volume(norm.R) * (x(n, c, q) - mean);
        x_sums[q] += share;
        mean_sums[p] -= share;
      }
    }
    for (const Point p : each_point(norm.H)) {
      blend.store(dx(n, c, p), x_sums[p]);
      if (dmeans.data) blend.store(dmeans(n, c, p), mean_sums[p]);
    }
  }
}
// [backward]

void run(const DivisiveNormForward& p, const Context&) {
  with_type(p.x.type, [&]<class T>() { divisive_norm_forward<T>(p.norm, p.x, p.means, p.y, p.blend); });
}

void run(const DivisiveNormBackward& p, const Context&) {
  with_type(p.x.type,
            [&]<class T>() { divisive_norm_backward<T>(p.norm, p.x, p.means, p.dy, p.dx, p.dmeans, p.blend); });
}

}  // namespace

Rungs divisive_norm_rungs() { return {reference<DivisiveNormForward>(run), reference<DivisiveNormBackward>(run)}; }

}  // namespace tierdnn::tier0
