/// @file
/// The spatial transformer, by its definition.
#include "api/contract/problems/spatial_transformer.hpp"

#include <cmath>
#include <vector>

#include "tier0_cpu_reference/plane_sums.hpp"
#include "tier0_cpu_reference/reference.hpp"

namespace tierdnn::tier0 {
namespace {

/// Where cell p of image n has its x in a grid. Its y comes next.
std::int64_t grid_index(Point P, int n, Point p) { return ((std::int64_t{n} * P.h + p.h) * P.w + p.w) * 2; }

// [grid]
/// Cell p as (x, y, 1), where x and y run from -1 to 1.
std::array<double, 3> homogeneous(Point P, Point p) {
  const auto coordinate = [](int i, int size) { return size == 1 ? 0 : 2.0 * i / (size - 1) - 1; };
  return {coordinate(p.w, P.w), coordinate(p.h, P.h), 1};
}

template <class T>
void grid_forward(int N, Point P, FlatView<const T> theta, FlatView<T> grid) {
  for (const auto [n, row] : each_index(N, 2)) {
    for (const Point p : each_point(P)) {
      double sum = 0;
      for (int column = 0; column < 3; ++column)
        sum += theta[std::int64_t{n} * 6 + 3L * row + column] * homogeneous(P, p)[column];
      grid[grid_index(P, n, p) + row] = narrow<T>(sum);
    }
  }
}
// [grid]

template <class T>
void grid_backward(int N, Point P, FlatView<const T> dgrid, FlatView<T> dtheta) {
  for (const auto [n, row, column] : each_index(N, 2, 3)) {
    double sum = 0;
    for (const Point p : each_point(P)) sum += dgrid[grid_index(P, n, p) + row] * homogeneous(P, p)[column];
    dtheta[std::int64_t{n} * 6 + 3L * row + column] = narrow<T>(sum);
  }
}

// [corners]
struct Corner {
  Point at;
  double weight;
  double slope_x, slope_y;  ///< How the weight changes with the grid's two numbers.
};

/// Those of the four pixels around a point that lie in the image.
std::vector<Corner> corners(Point H, double grid_x, double grid_y) {
  const double half_width = (H.w - 1) / 2.0, half_height = (H.h - 1) / 2.0;
  const double x = (grid_x + 1) * half_width, y = (grid_y + 1) * half_height;
  std::vector<Corner> found;
  for (const auto [below, right] : each_index(2, 2)) {
    const double h = std::floor(y) + below, w = std::floor(x) + right;
    if (!(h >= 0 && h < H.h && w >= 0 && w < H.w)) continue;  // Written so that NaN is outside too.
    const double along_x = 1 - std::abs(x - w), along_y = 1 - std::abs(y - h);
    found.push_back({{0, static_cast<int>(h), static_cast<int>(w)},
                     along_x * along_y,
                     (right ? 1 : -1) * half_width * along_y,
                     (below ? 1 : -1) * half_height * along_x});
  }
  return found;
}
// [corners]

// [forward]
template <class T>
void sampler_forward(const Sampler& sampler, ImageView<const T> x, FlatView<const T> grid, ImageView<T> y,
                     Blend blend) {
  for (const auto [n, c] : each_index(sampler.N, sampler.C)) {
    for (const Point p : each_point(sampler.P)) {
      const std::int64_t g = grid_index(sampler.P, n, p);
      double sum = 0;
      for (const Corner& corner : corners(sampler.H, grid[g], grid[g + 1])) sum += corner.weight * x(n, c, corner.at);
      blend.store(y(n, c, p), sum);
    }
  }
}
// [forward]

// [backward]
template <class T>
void sampler_backward_data(const Sampler& sampler, FlatView<const T> grid, ImageView<const T> dy, ImageView<T> dx,
                           Blend blend) {
  for (const auto [n, c] : each_index(sampler.N, sampler.C)) {
    PlaneSums sums(sampler.H);
    for (const Point p : each_point(sampler.P)) {
      const std::int64_t g = grid_index(sampler.P, n, p);
      for (const Corner& corner : corners(sampler.H, grid[g], grid[g + 1]))
        sums[corner.at] += corner.weight * dy(n, c, p);
    }
    for (const Point h : each_point(sampler.H)) blend.store(dx(n, c, h), sums[h]);
  }
}

/// One point serves all channels, so its gradient sums over them.
template <class T>
void sampler_backward_grid(const Sampler& sampler, ImageView<const T> x, FlatView<const T> grid, ImageView<const T> dy,
                           FlatView<T> dgrid, Blend blend) {
  for (int n = 0; n < sampler.N; ++n) {
    for (const Point p : each_point(sampler.P)) {
      const std::int64_t g = grid_index(sampler.P, n, p);
      double sum_x = 0, sum_y = 0;
      for (const Corner& corner : corners(sampler.H, grid[g], grid[g + 1])) {
        for (int c = 0; c < sampler.C; ++c) {
          sum_x += corner.slope_x * x(n, c, corner.at) * dy(n, c, p);
          sum_y += corner.slope_y * x(n, c, corner.at) * dy(n, c, p);
        }
      }
      blend.store(dgrid[g], sum_x);
      blend.store(dgrid[g + 1], sum_y);
    }
  }
}
// [backward]

void run(const GridForward& p, const Context&) {
  with_type(p.grid.type, [&]<class T>() { grid_forward<T>(p.N, p.P, p.theta, p.grid); });
}

void run(const GridBackward& p, const Context&) {
  with_type(p.dgrid.type, [&]<class T>() { grid_backward<T>(p.N, p.P, p.dgrid, p.dtheta); });
}

void run(const SamplerForward& p, const Context&) {
  with_type(p.x.type, [&]<class T>() { sampler_forward<T>(p.sampler, p.x, p.grid, p.y, p.blend); });
}

void run(const SamplerBackward& p, const Context&) {
  with_type(p.x.type, [&]<class T>() {
    sampler_backward_data<T>(p.sampler, p.grid, p.dy, p.dx, p.blend);
    sampler_backward_grid<T>(p.sampler, p.x, p.grid, p.dy, p.dgrid, p.grid_blend);
  });
}

}  // namespace

Rungs spatial_transformer_rungs() {
  return {reference<GridForward>(run), reference<GridBackward>(run), reference<SamplerForward>(run),
          reference<SamplerBackward>(run)};
}

}  // namespace tierdnn::tier0
