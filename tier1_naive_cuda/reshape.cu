/// @file
/// The reshapes with one thread per output element. Where tier 0 scatters, these gather.
#include "api/contract/problems/reshape.hpp"
#include "device_math/interpolation.cuh"
#include "tier1_naive_cuda/naive.cuh"

namespace tierdnn::tier1 {
namespace {

template <class T>
__global__ void space_to_batch_kernel(Tiling tiling, ImageView<const T> images, ImageView<T> windows, Blend blend) {
  const std::int64_t outputs = volume(tiling.R) * tiling.C * volume(tiling.count) * tiling.N;
  for (std::int64_t i = blockIdx.x * blockDim.x + threadIdx.x; i < outputs; i += gridDim.x * blockDim.x) {
    const auto [window, c, r] = unflatten(i, tiling.C, tiling.R);
    const Cell origin = unflatten(window, 1, tiling.count);
    const Point h = origin.at * tiling.stride + r;
    blend.store(windows(window, c, r), inside(h, tiling.H) ? widen(images(origin.n, c, h)) : 0);
  }
}

// [gather]
template <class T>
__global__ void batch_to_space_kernel(Tiling tiling, ImageView<const T> windows, ImageView<T> images, Blend blend) {
  for (std::int64_t i = blockIdx.x * blockDim.x + threadIdx.x; i < volume(tiling.H) * tiling.C * tiling.N;
       i += gridDim.x * blockDim.x) {
    const auto [n, c, h] = unflatten(i, tiling.C, tiling.H);
    const Point last = h / tiling.stride;  // The last window that could start at or before h.
    LongSum sum = 0;
    for (const Point back : each_point((tiling.R - 1) / tiling.stride + 1)) {
      const Point p = last - back, r = h - p * tiling.stride;
      if (!inside(p, tiling.count) || !inside(r, tiling.R)) continue;
      sum += widen(windows((n * tiling.count.h + p.h) * tiling.count.w + p.w, c, r));
    }
    blend.store(images(n, c, h), sum);
  }
}
// [gather]

/// What input cell h counts for in output cell p.
template <class Real>
struct Footprint {
  __device__ Footprint(const Resize& resize, Point p)
      : row(math::resize_position<Real>(p.h, resize.H.h, resize.P.h, resize.bilinear)),
        column(math::resize_position<Real>(p.w, resize.H.w, resize.P.w, resize.bilinear)) {}

  __device__ Real weight(Point h) const { return row.weight(h.h) * column.weight(h.w); }

  math::Between<Real> row, column;
};

template <class T>
__global__ void resize_forward_kernel(Resize resize, ImageView<const T> x, ImageView<T> y, Blend blend) {
  for (std::int64_t i = blockIdx.x * blockDim.x + threadIdx.x; i < volume(resize.P) * resize.C * resize.N;
       i += gridDim.x * blockDim.x) {
    const auto [n, c, p] = unflatten(i, resize.C, resize.P);
    const Footprint<Accumulator<T>> footprint(resize, p);
    Accumulator<T> sum = 0;
    for (const Point step : each_point({1, 2, 2})) {
      const Point h = Point{0, footprint.row.low, footprint.column.low} + step;
      if (footprint.weight(h) != 0) sum += footprint.weight(h) * widen(x(n, c, h));
    }
    blend.store(y(n, c, p), sum);
  }
}

// [resize_backward]
/// Only outputs within a pixel and a half of h can read it. Each is asked, so the two passes cannot disagree.
template <class T>
__global__ void resize_backward_kernel(Resize resize, ImageView<const T> dy, ImageView<T> dx, Blend blend) {
  const auto output_near = [&](Point h) {
    const auto scaled = [](std::int64_t i, int from, int to) { return static_cast<int>(i * to / from); };
    return Point{h.d, scaled(h.h, resize.H.h, resize.P.h), scaled(h.w, resize.H.w, resize.P.w)};
  };
  for (std::int64_t i = blockIdx.x * blockDim.x + threadIdx.x; i < volume(resize.H) * resize.C * resize.N;
       i += gridDim.x * blockDim.x) {
    const auto [n, c, h] = unflatten(i, resize.C, resize.H);
    const Point first = output_near({0, max(h.h - 1, 0), max(h.w - 1, 0)});
    const Point last = output_near({0, min(h.h + 2, resize.H.h), min(h.w + 2, resize.H.w)});
    LongSum sum = 0;
    for (const Point step : each_point(last - first + 1)) {
      const Point p = first + step;
      const Accumulator<T> weight = inside(p, resize.P) ? Footprint<Accumulator<T>>(resize, p).weight(h) : 0;
      if (weight != 0) sum += weight * widen(dy(n, c, p));
    }
    blend.store(dx(n, c, h), sum);
  }
}
// [resize_backward]

void run(const SpaceToBatch& p, const Context& context) {
  with_type(p.images.type, [&]<class T>() {
    space_to_batch_kernel<T><<<blocks_for(p.windows.elements()), block_threads, 0, context.stream>>>(
        p.tiling, p.images, p.windows, p.blend);
  });
}

void run(const BatchToSpace& p, const Context& context) {
  with_type(p.images.type, [&]<class T>() {
    batch_to_space_kernel<T>
        <<<blocks_for(p.images.elements()), block_threads, 0, context.stream>>>(p.tiling, p.windows, p.images, p.blend);
  });
}

void run(const ResizeForward& p, const Context& context) {
  with_type(p.x.type, [&]<class T>() {
    resize_forward_kernel<T>
        <<<blocks_for(p.y.elements()), block_threads, 0, context.stream>>>(p.resize, p.x, p.y, p.blend);
  });
}

void run(const ResizeBackward& p, const Context& context) {
  with_type(p.dx.type, [&]<class T>() {
    resize_backward_kernel<T>
        <<<blocks_for(p.dx.elements()), block_threads, 0, context.stream>>>(p.resize, p.dy, p.dx, p.blend);
  });
}

}  // namespace

Rungs reshape_rungs() {
  return {naive<SpaceToBatch>(run), naive<BatchToSpace>(run), naive<ResizeForward>(run), naive<ResizeBackward>(run)};
}

}  // namespace tierdnn::tier1
