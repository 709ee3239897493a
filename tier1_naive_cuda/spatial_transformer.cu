/// @file
/// The spatial transformer with one thread per output element.
#include "api/contract/problems/spatial_transformer.hpp"
#include "device_math/interpolation.cuh"
#include "tier1_naive_cuda/naive.cuh"

namespace tierdnn::tier1 {
namespace {

using math::grid_coordinate;
using math::grid_position;

template <class T>
__global__ void grid_forward_kernel(int N, Point P, FlatView<const T> theta, FlatView<T> grid) {
  using Real = Accumulator<T>;
  for (std::int64_t i = blockIdx.x * blockDim.x + threadIdx.x; i < volume(P) * N * 2; i += gridDim.x * blockDim.x) {
    const Cell cell = unflatten(i / 2, 1, P);
    const std::int64_t row = std::int64_t{cell.n} * 6 + i % 2 * 3;
    const Real x = grid_coordinate<Real>(cell.at.w, P.w), y = grid_coordinate<Real>(cell.at.h, P.h);
    grid[i] = narrow<T>(widen(theta[row]) * x + widen(theta[row + 1]) * y + widen(theta[row + 2]));
  }
}

template <class T>
__global__ void grid_backward_kernel(int N, Point P, FlatView<const T> dgrid, FlatView<T> dtheta) {
  for (std::int64_t i = blockIdx.x * blockDim.x + threadIdx.x; i < std::int64_t{N} * 6; i += gridDim.x * blockDim.x) {
    const std::int64_t column = i % 3;
    std::int64_t g = i / 6 * volume(P) * 2 + i / 3 % 2;
    LongSum sum = 0;
    for (const Point p : each_point(P)) {
      const double factor = column == 0   ? grid_coordinate<double>(p.w, P.w)
                            : column == 1 ? grid_coordinate<double>(p.h, P.h)
                                          : 1;
      sum += factor * widen(dgrid[g]);
      g += 2;
    }
    dtheta[i] = narrow<T>(sum);
  }
}

/// A grid's point, in pixels.
template <class T>
struct Position {
  __device__ Position(Point H, const FlatView<const T>& grid, std::int64_t point)
      : x(grid_position(widen(grid[2 * point]), H.w)), y(grid_position(widen(grid[2 * point + 1]), H.h)) {}

  __device__ Point first_corner() const { return {0, y.low, x.low}; }
  __device__ Accumulator<T> weight(Point h) const { return y.weight(h.h) * x.weight(h.w); }

  math::Between<Accumulator<T>> x, y;
};

// [forward]
template <class T>
__global__ void sampler_forward_kernel(Sampler sampler, ImageView<const T> x, FlatView<const T> grid, ImageView<T> y,
                                       Blend blend) {
  const std::int64_t points = volume(sampler.P);
  for (std::int64_t i = blockIdx.x * blockDim.x + threadIdx.x; i < points * sampler.N * sampler.C;
       i += gridDim.x * blockDim.x) {
    const auto [n, c, p] = unflatten(i, sampler.C, sampler.P);
    const Position<T> position(sampler.H, grid, n * points + i % points);
    Accumulator<T> sum = 0;
    for (const Point step : each_point({1, 2, 2})) {
      const Point h = position.first_corner() + step;
      if (inside(h, sampler.H)) sum += position.weight(h) * widen(x(n, c, h));
    }
    blend.store(y(n, c, p), sum);
  }
}
// [forward]

// [backward]
/// A grid may point anywhere, so a pixel that gathers its gradient has to ask every point of its image.
template <class T>
__global__ void sampler_backward_data_kernel(Sampler sampler, FlatView<const T> grid, ImageView<const T> dy,
                                             ImageView<T> dx, Blend blend) {
  for (std::int64_t i = blockIdx.x * blockDim.x + threadIdx.x; i < volume(sampler.H) * sampler.N * sampler.C;
       i += gridDim.x * blockDim.x) {
    const auto [n, c, h] = unflatten(i, sampler.C, sampler.H);
    std::int64_t point = n * volume(sampler.P);
    LongSum sum = 0;
    for (const Point p : each_point(sampler.P)) {
      const Position<T> position(sampler.H, grid, point++);
      if (inside(h - position.first_corner(), {1, 2, 2})) sum += position.weight(h) * widen(dy(n, c, p));
    }
    blend.store(dx(n, c, h), sum);
  }
}
// [backward]

template <class T>
__global__ void sampler_backward_grid_kernel(Sampler sampler, ImageView<const T> x, FlatView<const T> grid,
                                             ImageView<const T> dy, FlatView<T> dgrid, Blend blend) {
  using Real = Accumulator<T>;
  for (std::int64_t i = blockIdx.x * blockDim.x + threadIdx.x; i < volume(sampler.P) * sampler.N;
       i += gridDim.x * blockDim.x) {
    const Cell cell = unflatten(i, 1, sampler.P);
    const Position<T> position(sampler.H, grid, i);
    Real sum_x = 0, sum_y = 0;
    for (const Point step : each_point({1, 2, 2})) {
      const Point h = position.first_corner() + step;
      if (!inside(h, sampler.H)) continue;
      LongSum product = 0;
      for (int c = 0; c < sampler.C; ++c) product += widen(x(cell.n, c, h)) * widen(dy(cell.n, c, cell.at));
      sum_x += (step.w ? product : -product) * position.y.weight(h.h);
      sum_y += (step.h ? product : -product) * position.x.weight(h.w);
    }
    blend.store(dgrid[2 * i], sum_x * (sampler.H.w - 1) / 2);
    blend.store(dgrid[2 * i + 1], sum_y * (sampler.H.h - 1) / 2);
  }
}

void run(const GridForward& p, const Context& context) {
  with_type(p.grid.type, [&]<class T>() {
    grid_forward_kernel<T>
        <<<blocks_for(p.grid.elements()), block_threads, 0, context.stream>>>(p.N, p.P, p.theta, p.grid);
  });
}

void run(const GridBackward& p, const Context& context) {
  with_type(p.dgrid.type, [&]<class T>() {
    grid_backward_kernel<T>
        <<<blocks_for(p.dtheta.elements()), block_threads, 0, context.stream>>>(p.N, p.P, p.dgrid, p.dtheta);
  });
}

void run(const SamplerForward& p, const Context& context) {
  with_type(p.x.type, [&]<class T>() {
    sampler_forward_kernel<T>
        <<<blocks_for(p.y.elements()), block_threads, 0, context.stream>>>(p.sampler, p.x, p.grid, p.y, p.blend);
  });
}

void run(const SamplerBackward& p, const Context& context) {
  with_type(p.x.type, [&]<class T>() {
    sampler_backward_data_kernel<T>
        <<<blocks_for(p.dx.elements()), block_threads, 0, context.stream>>>(p.sampler, p.grid, p.dy, p.dx, p.blend);
    sampler_backward_grid_kernel<T><<<blocks_for(p.grid.elements() / 2), block_threads, 0, context.stream>>>(
        p.sampler, p.x, p.grid, p.dy, p.dgrid, p.grid_blend);
  });
}

}  // namespace

Rungs spatial_transformer_rungs() {
  return {naive<GridForward>(run), naive<GridBackward>(run), naive<SamplerForward>(run), naive<SamplerBackward>(run)};
}

}  // namespace tierdnn::tier1
