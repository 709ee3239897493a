/// @file
/// Local response normalisation with one thread per element. Element i's neighbours are whole planes away.
#include "api/contract/problems/local_norm.hpp"
#include "tier1_naive_cuda/naive.cuh"

namespace tierdnn::tier1 {
namespace {

/// The sum of `term(j)` over the elements j that lie from `back` channels before element i to `forward` after it.
template <class Term>
__device__ auto window_sum(Planes at, std::int64_t i, int back, int forward, Term term) {
  const std::int64_t c = i / at.S % at.C;
  decltype(term(i)) sum = 0;
  for (int step = -back; step <= forward; ++step) {
    if (c + step >= 0 && c + step < at.C) sum += term(i + step * at.S);
  }
  return sum;
}

template <class T, class Real = Accumulator<T>>
__device__ Real energy(const LocalNorm& norm, Planes at, const FlatView<const T>& x, std::int64_t i) {
  const Real squares =
      window_sum(at, i, norm.back(), norm.forward(), [&](std::int64_t j) { return widen(x[j]) * widen(x[j]); });
  return static_cast<Real>(norm.k) + static_cast<Real>(norm.a / norm.n) * squares;
}

template <class T>
__global__ void lrn_forward_kernel(LocalNorm norm, Planes at, FlatView<const T> x, FlatView<T> y, Blend blend) {
  const auto b = static_cast<Accumulator<T>>(norm.b);
  for (std::int64_t i = blockIdx.x * blockDim.x + threadIdx.x; i < at.elements(); i += gridDim.x * blockDim.x) {
    blend.store(y[i], widen(x[i]) * pow(energy(norm, at, x, i), -b));
  }
}

// [backward]
/// Each dx gathers from the windows that contain it. Those reach back as far as its own reaches forward.
template <class T>
__global__ void lrn_backward_kernel(LocalNorm norm, Planes at, FlatView<const T> x, FlatView<const T> dy,
                                    FlatView<T> dx, Blend blend) {
  using Real = Accumulator<T>;
  const auto b = static_cast<Real>(norm.b), slope = static_cast<Real>(2 * norm.a / norm.n);
  const auto de = [&](std::int64_t j) { return -b * widen(dy[j]) * widen(x[j]) * pow(energy(norm, at, x, j), -b - 1); };
  for (std::int64_t i = blockIdx.x * blockDim.x + threadIdx.x; i < at.elements(); i += gridDim.x * blockDim.x) {
    const Real direct = widen(dy[i]) * pow(energy(norm, at, x, i), -b);
    blend.store(dx[i], direct + slope * widen(x[i]) * window_sum(at, i, norm.forward(), norm.back(), de));
  }
}
// [backward]

void run(const LrnForward& p, const Context& context) {
  with_type(p.x.type, [&]<class T>() {
    lrn_forward_kernel<T>
        <<<blocks_for(p.x.elements()), block_threads, 0, context.stream>>>(p.norm, p.planes, p.x, p.y, p.blend);
  });
}

void run(const LrnBackward& p, const Context& context) {
  with_type(p.x.type, [&]<class T>() {
    lrn_backward_kernel<T>
        <<<blocks_for(p.x.elements()), block_threads, 0, context.stream>>>(p.norm, p.planes, p.x, p.dy, p.dx, p.blend);
  });
}

}  // namespace

Rungs divisive_norm_rungs();

Rungs local_norm_rungs() { return join({{naive<LrnForward>(run), naive<LrnBackward>(run)}, divisive_norm_rungs()}); }

}  // namespace tierdnn::tier1
