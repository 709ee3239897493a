/// @file
/// Divisive normalisation with one thread per element.
#include "api/contract/problems/local_norm.hpp"
#include "tier1_naive_cuda/naive.cuh"

namespace tierdnn::tier1 {
namespace {

/// From a window's centre to its cell r.
__device__ Point reach(const DivisiveNorm& norm, Point r) { return r - (norm.R - 1) / Point{2, 2, 2}; }

template <class Real>
struct Window {
  Real mean, energy;
  Real distances;  ///< The sum of x - mean.
};

template <class T, class Real = Accumulator<T>>
__device__ Window<Real> window_at(const DivisiveNorm& norm, ImageView<const T> x, ImageView<const T> means, int n,
                                  int c, Point p) {
  const Real mean = means.data ? widen(means(n, c, p)) : 0;
  Real distances = 0, squares = 0;
  for (const Point r : each_point(norm.R)) {
    const Point q = p + reach(norm, r);
    const Real distance = inside(q, norm.H) ? widen(x(n, c, q)) - mean : 0;
    distances += distance;
    squares += distance * distance;
  }
  return {mean, static_cast<Real>(norm.k) + static_cast<Real>(norm.a / volume(norm.R)) * squares, distances};
}

template <class T>
__global__ void divisive_norm_forward_kernel(DivisiveNorm norm, ImageView<const T> x, ImageView<const T> means,
                                             ImageView<T> y, Blend blend) {
  const auto b = static_cast<Accumulator<T>>(norm.b);
  for (std::int64_t i = blockIdx.x * blockDim.x + threadIdx.x; i < volume(norm.H) * norm.N * norm.C;
       i += gridDim.x * blockDim.x) {
    const auto [n, c, p] = unflatten(i, norm.C, norm.H);
    blend.store(y(n, c, p), widen(x(n, c, p)) * pow(window_at(norm, x, means, n, c, p).energy, -b));
  }
}

// [backward]
/// Each dx gathers from the windows that contain it, and works out each one's energy again: a window of windows.
template <class T>
__global__ void divisive_norm_backward_kernel(DivisiveNorm norm, ImageView<const T> x, ImageView<const T> means,
                                              ImageView<const T> dy, ImageView<T> dx, ImageView<T> dmeans,
                                              Blend blend) {
  using Real = Accumulator<T>;
  const auto b = static_cast<Real>(norm.b), slope = static_cast<Real>(2 * norm.a / volume(norm.R));
  for (std::int64_t i = blockIdx.x * blockDim.x + threadIdx.x; i < volume(norm.H) * norm.N * norm.C;
       i += gridDim.x * blockDim.x) {
    const auto [n, c, q] = unflatten(i, norm.C, norm.H);
    Real sum = 0;
    for (const Point r : each_point(norm.R)) {
      const Point p = q - reach(norm, r);
      if (!inside(p, norm.H)) continue;
      const Window<Real> window = window_at(norm, x, means, n, c, p);
      const Real direct = widen(dy(n, c, p)) * pow(window.energy, -b);
      const Real de = -b * direct * widen(x(n, c, p)) / window.energy;
      sum += de * slope * (widen(x(n, c, q)) - window.mean);
      if (p != q) continue;
      sum += direct;
      if (dmeans.data) blend.store(dmeans(n, c, q), -de * slope * window.distances);
    }
    blend.store(dx(n, c, q), sum);
  }
}
// [backward]

void run(const DivisiveNormForward& p, const Context& context) {
  with_type(p.x.type, [&]<class T>() {
    divisive_norm_forward_kernel<T>
        <<<blocks_for(p.x.elements()), block_threads, 0, context.stream>>>(p.norm, p.x, p.means, p.y, p.blend);
  });
}

void run(const DivisiveNormBackward& p, const Context& context) {
  with_type(p.x.type, [&]<class T>() {
    divisive_norm_backward_kernel<T><<<blocks_for(p.x.elements()), block_threads, 0, context.stream>>>(
        p.norm, p.x, p.means, p.dy, p.dx, p.dmeans, p.blend);
  });
}

}  // namespace

Rungs divisive_norm_rungs() { return {naive<DivisiveNormForward>(run), naive<DivisiveNormBackward>(run)}; }

}  // namespace tierdnn::tier1
