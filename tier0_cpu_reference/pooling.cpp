/// @file
/// Pooling, by its definition.
#include "api/contract/problems/pooling.hpp"

#include <cmath>
#include <optional>

#include "tier0_cpu_reference/box.hpp"
#include "tier0_cpu_reference/plane_sums.hpp"
#include "tier0_cpu_reference/reference.hpp"

namespace tierdnn::tier0 {
namespace {

// [window]
/// The cells of output p's window that lie in the image.
Box window_cells(const Pooling& pool, Point p) { return cells_inside({p * pool.stride - pool.pad, pool.R}, pool.H); }

/// What a mean divides by. A last window may overhang even the padding, and those cells never count.
double divisor(const Pooling& pool, Point p) {
  const Box in_padded_image = cells_inside({p * pool.stride, pool.R}, pool.H + pool.pad + pool.pad);
  const Point size = pool.count_padding ? in_padded_image.size : window_cells(pool, p).size;
  return std::fmax(1.0 * size.d * size.h * size.w, 1);  // An empty window's mean is 0.
}
// [window]

// [winner]
/// Where the window's first maximum is. There is none among padding or ignored NaN alone.
template <class T>
std::optional<Point> winner(const Pooling& pool, ImageView<const T> x, int n, int c, Point p) {
  std::optional<Point> best;
  for (const Point h : window_cells(pool, p)) {
    const double value = x(n, c, h);
    if (std::isnan(value) && pool.propagate_nan) return h;
    if (!std::isnan(value) && (!best || value > x(n, c, *best))) best = h;
  }
  return best;
}
// [winner]

// [forward]
template <class T>
void pooling_forward(const Pooling& pool, ImageView<const T> x, ImageView<T> y, Blend blend) {
  for (const auto [n, c] : each_index(pool.N, pool.C)) {
    for (const Point p : each_point(pool.P)) {
      if (pool.is_max) {
        const std::optional<Point> h = winner(pool, x, n, c, p);
        blend.store(y(n, c, p), h ? static_cast<double>(x(n, c, *h)) : double{lowest<T>});
      } else {
        double sum = 0;
        for (const Point h : window_cells(pool, p)) sum += x(n, c, h);
        blend.store(y(n, c, p), sum / divisor(pool, p));
      }
    }
  }
}
// [forward]

// [backward]
/// A maximum passes its gradient to the winner, and a mean shares it out.
template <class T>
void pooling_backward(const Pooling& pool, ImageView<const T> x, ImageView<const T> dy, ImageView<T> dx, Blend blend) {
  for (const auto [n, c] : each_index(pool.N, pool.C)) {
    PlaneSums sums(pool.H);
    for (const Point p : each_point(pool.P)) {
      if (pool.is_max) {
        if (const std::optional<Point> h = winner(pool, x, n, c, p)) sums[*h] += dy(n, c, p);
      } else {
        const double share = dy(n, c, p) / divisor(pool, p);
        for (const Point h : window_cells(pool, p)) sums[h] += share;
      }
    }
    for (const Point h : each_point(pool.H)) blend.store(dx(n, c, h), sums[h]);
  }
}
// [backward]

void run(const PoolingForward& p, const Context&) {
  with_any_type(p.x.type, [&]<class T>() { pooling_forward<T>(p.pool, p.x, p.y, p.blend); });
}

void run(const PoolingBackward& p, const Context&) {
  with_type(p.dx.type, [&]<class T>() { pooling_backward<T>(p.pool, p.x, p.dy, p.dx, p.blend); });
}

}  // namespace

Rungs pooling_rungs() { return {reference<PoolingForward>(run), reference<PoolingBackward>(run)}; }

}  // namespace tierdnn::tier0
