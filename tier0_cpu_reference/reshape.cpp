/// @file
/// The reshapes, by their definitions. Each adjoint walks the same pairs of cells as its forward pass.
#include "api/contract/problems/reshape.hpp"

#include <algorithm>
#include <cmath>
#include <vector>

#include "tier0_cpu_reference/plane_sums.hpp"
#include "tier0_cpu_reference/reference.hpp"

namespace tierdnn::tier0 {
namespace {

// [windows]
/// Where window p of image n is in the batch.
int window_index(const Tiling& tiling, int n, Point p) { return (n * tiling.count.h + p.h) * tiling.count.w + p.w; }

template <class T>
void space_to_batch(const Tiling& tiling, ImageView<const T> images, ImageView<T> windows, Blend blend) {
  for (const auto [n, c] : each_index(tiling.N, tiling.C)) {
    for (const Point p : each_point(tiling.count)) {
      for (const Point r : each_point(tiling.R)) {
        const Point h = p * tiling.stride + r;
        blend.store(windows(window_index(tiling, n, p), c, r), inside(h, tiling.H) ? double{images(n, c, h)} : 0);
      }
    }
  }
}

template <class T>
void batch_to_space(const Tiling& tiling, ImageView<const T> windows, ImageView<T> images, Blend blend) {
  for (const auto [n, c] : each_index(tiling.N, tiling.C)) {
    PlaneSums sums(tiling.H);
    for (const Point p : each_point(tiling.count)) {
      for (const Point r : each_point(tiling.R)) {
        const Point h = p * tiling.stride + r;
        if (inside(h, tiling.H)) sums[h] += windows(window_index(tiling, n, p), c, r);
      }
    }
    for (const Point h : each_point(tiling.H)) blend.store(images(n, c, h), sums[h]);
  }
}
// [windows]

// [sources]
struct Source {
  int at;
  double weight;
};

/// Along one axis, the pixels that output p reads. Pixel i covers the stretch from i to i + 1.
std::vector<Source> sources(bool bilinear, int p, int from, int to) {
  const double centre = (p + 0.5) * from / to;
  if (!bilinear) return {{static_cast<int>(centre), 1}};
  const double position = std::clamp(centre - 0.5, 0.0, from - 1.0);
  const auto low = static_cast<int>(position);
  if (position == low) return {{low, 1}};
  return {{low, low + 1 - position}, {low + 1, position - low}};
}

/// Calls `visit(h, weight)` for each input cell h that output cell p reads.
template <class Visit>
void each_source(const Resize& resize, Point p, const Visit& visit) {
  for (const Source& row : sources(resize.bilinear, p.h, resize.H.h, resize.P.h)) {
    for (const Source& column : sources(resize.bilinear, p.w, resize.H.w, resize.P.w)) {
      visit(Point{0, row.at, column.at}, row.weight * column.weight);
    }
  }
}
// [sources]

template <class T>
void resize_forward(const Resize& resize, ImageView<const T> x, ImageView<T> y, Blend blend) {
  in_parallel(resize.N, resize.C, [&](int n, int c) {
    for (const Point p : each_point(resize.P)) {
      double sum = 0;
      each_source(resize, p, [&](Point h, double weight) { sum += weight * x(n, c, h); });
      blend.store(y(n, c, p), sum);
    }
  });
}

template <class T>
void resize_backward(const Resize& resize, ImageView<const T> dy, ImageView<T> dx, Blend blend) {
  in_parallel(resize.N, resize.C, [&](int n, int c) {
    PlaneSums sums(resize.H);
    for (const Point p : each_point(resize.P)) {
      each_source(resize, p, [&](Point h, double weight) { sums[h] += weight * dy(n, c, p); });
    }
    for (const Point h : each_point(resize.H)) blend.store(dx(n, c, h), sums[h]);
  });
}

void run(const SpaceToBatch& p, const Context&) {
  with_type(p.images.type, [&]<class T>() { space_to_batch<T>(p.tiling, p.images, p.windows, p.blend); });
}

void run(const BatchToSpace& p, const Context&) {
  with_type(p.images.type, [&]<class T>() { batch_to_space<T>(p.tiling, p.windows, p.images, p.blend); });
}

void run(const ResizeForward& p, const Context&) {
  with_type(p.x.type, [&]<class T>() { resize_forward<T>(p.resize, p.x, p.y, p.blend); });
}

void run(const ResizeBackward& p, const Context&) {
  with_type(p.dx.type, [&]<class T>() { resize_backward<T>(p.resize, p.dy, p.dx, p.blend); });
}

}  // namespace

Rungs reshape_rungs() {
  return {reference<SpaceToBatch>(run), reference<BatchToSpace>(run), reference<ResizeForward>(run),
          reference<ResizeBackward>(run)};
}

}  // namespace tierdnn::tier0
