/// @file
/// Pooling with one thread per output element.
#include "api/contract/problems/pooling.hpp"
#include "tier1_naive_cuda/naive.cuh"

namespace tierdnn::tier1 {
namespace {

/// The cells from `first` up to, but not including, `first + size`.
struct Box {
  Point first, size;
};

// [window]
/// The part of a box that lies in an image. Cutting once saves a bounds test for every cell.
__device__ Box clip(Box box, Point image) {
  const Point end = box.first + box.size;
  const Point first{max(box.first.d, 0), max(box.first.h, 0), max(box.first.w, 0)};
  const Point size = Point{min(end.d, image.d), min(end.h, image.h), min(end.w, image.w)} - first;
  return {first, {max(size.d, 0), max(size.h, 0), max(size.w, 0)}};
}

__device__ Box window(const Pooling& pool, Point p) { return clip({p * pool.stride - pool.pad, pool.R}, pool.H); }
// [window]

__device__ double divisor(const Pooling& pool, Point p) {
  const Box counted =
      pool.count_padding ? clip({p * pool.stride, pool.R}, pool.H + pool.pad + pool.pad) : window(pool, p);
  return fmax(static_cast<double>(volume(counted.size)), 1.0);  // An empty window's mean is 0.
}

template <class T>
struct Winner {
  Point at{-1, -1, -1};  ///< Stays outside the image if nothing wins.
  Accumulator<T> value = lowest<T>;
};

template <class T>
__device__ Winner<T> winner(const Pooling& pool, ImageView<const T> x, int n, int c, Point p) {
  const Box box = window(pool, p);
  Winner<T> best;
  for (const Point r : each_point(box.size)) {
    const Accumulator<T> value = widen(x(n, c, box.first + r));
    if (isnan(value) && pool.propagate_nan) return {box.first + r, value};
    if (!isnan(value) && (best.at.d < 0 || value > best.value)) best = {box.first + r, value};
  }
  return best;
}

// [forward]
template <class T>
__global__ void pooling_forward_kernel(Pooling pool, ImageView<const T> x, ImageView<T> y, Blend blend) {
  const std::int64_t outputs = volume(pool.P) * pool.N * pool.C;
  for (std::int64_t i = blockIdx.x * blockDim.x + threadIdx.x; i < outputs; i += gridDim.x * blockDim.x) {
    const auto [n, c, p] = unflatten(i, pool.C, pool.P);
    if (pool.is_max) {
      blend.store(y(n, c, p), winner(pool, x, n, c, p).value);
    } else {
      const Box box = window(pool, p);
      LongSum sum = 0;
      for (const Point r : each_point(box.size)) sum += widen(x(n, c, box.first + r));
      blend.store(y(n, c, p), sum / divisor(pool, p));
    }
  }
}
// [forward]

// [backward]
/// Windows overlap, so scattering would race. Each dx gathers from the windows that cover it instead.
template <class T>
__global__ void pooling_backward_kernel(Pooling pool, ImageView<const T> x, ImageView<const T> dy, ImageView<T> dx,
                                        Blend blend) {
  const std::int64_t inputs = volume(pool.H) * pool.N * pool.C;
  for (std::int64_t i = blockIdx.x * blockDim.x + threadIdx.x; i < inputs; i += gridDim.x * blockDim.x) {
    const auto [n, c, h] = unflatten(i, pool.C, pool.H);

    // Window p covers h when h + pad - R < p * stride <= h + pad.
    const Point first = (h + pool.pad - pool.R + pool.stride) / pool.stride;
    const Point last = (h + pool.pad) / pool.stride;
    const Box covering = clip({first, last - first + 1}, pool.P);

    LongSum sum = 0;
    for (const Point step : each_point(covering.size)) {
      const Point p = covering.first + step;
      if (!pool.is_max) {
        sum += widen(dy(n, c, p)) / divisor(pool, p);
      } else if (winner(pool, x, n, c, p).at == h) {
        sum += widen(dy(n, c, p));
      }
    }
    blend.store(dx(n, c, h), sum);
  }
}
// [backward]

void run(const PoolingForward& p, const Context& context) {
  with_any_type(p.x.type, [&]<class T>() {
    pooling_forward_kernel<T>
        <<<blocks_for(p.y.elements()), block_threads, 0, context.stream>>>(p.pool, p.x, p.y, p.blend);
  });
}

void run(const PoolingBackward& p, const Context& context) {
  with_type(p.dx.type, [&]<class T>() {
    pooling_backward_kernel<T>
        <<<blocks_for(p.dx.elements()), block_threads, 0, context.stream>>>(p.pool, p.x, p.dy, p.dx, p.blend);
  });
}

}  // namespace

Rungs pooling_rungs() { return {naive<PoolingForward>(run), naive<PoolingBackward>(run)}; }

}  // namespace tierdnn::tier1
