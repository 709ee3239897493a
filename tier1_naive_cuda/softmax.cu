/// @file
/// Softmax with one thread per row of C scores. A thread per element would repeat the row's sum C times.
#include "api/contract/problems/softmax.hpp"
#include "tier1_naive_cuda/naive.cuh"

namespace tierdnn::tier1 {
namespace {

// [forward]
template <class T>
__global__ void softmax_forward_kernel(cudnnSoftmaxAlgorithm_t algorithm, Planes at, FlatView<const T> x, FlatView<T> y,
                                       Blend blend) {
  using Real = Accumulator<T>;
  for (std::int64_t row = blockIdx.x * blockDim.x + threadIdx.x; row < at.N * at.S; row += gridDim.x * blockDim.x) {
    const std::int64_t n = row / at.S, s = row % at.S;
    Real shift = 0;
    if (algorithm != CUDNN_SOFTMAX_FAST) {
      shift = lowest<Real>;  // Finite, since -inf minus -inf would be NaN.
      for (std::int64_t c = 0; c < at.C; ++c) shift = fmax(shift, widen(x[at(n, c, s)]));
    }

    LongSum ones = 0, rest = 0;  // Apart, or the small terms would vanish beside the maximum's 1.
    for (std::int64_t c = 0; c < at.C; ++c) {
      const Real term = exp(widen(x[at(n, c, s)]) - shift);
      (term == 1 ? ones : rest) += term;
    }
    if (algorithm != CUDNN_SOFTMAX_FAST && ones == 0) ones = 1;  // Scores that are all -inf give 0, not 0 / 0.
    const Real sum = ones + rest, log_sum = log1p(ones - 1 + rest);

    for (std::int64_t c = 0; c < at.C; ++c) {
      const Real shifted = widen(x[at(n, c, s)]) - shift;
      blend.store(y[at(n, c, s)], algorithm == CUDNN_SOFTMAX_LOG ? shifted - log_sum : exp(shifted) / sum);
    }
  }
}
// [forward]

template <class T>
__global__ void softmax_backward_kernel(cudnnSoftmaxAlgorithm_t algorithm, Planes at, FlatView<const T> y,
                                        FlatView<const T> dy, FlatView<T> dx, Blend blend) {
  const bool is_log = algorithm == CUDNN_SOFTMAX_LOG;
  for (std::int64_t row = blockIdx.x * blockDim.x + threadIdx.x; row < at.N * at.S; row += gridDim.x * blockDim.x) {
    const std::int64_t n = row / at.S, s = row % at.S;
    LongSum long_sum = 0;
    for (std::int64_t c = 0; c < at.C; ++c) {
      const std::int64_t i = at(n, c, s);
      long_sum += is_log ? widen(dy[i]) : widen(y[i]) * widen(dy[i]);
    }
    const auto sum = static_cast<Accumulator<T>>(long_sum);
    for (std::int64_t c = 0; c < at.C; ++c) {
      const std::int64_t i = at(n, c, s);
      const Accumulator<T> y_i = widen(y[i]), dy_i = widen(dy[i]);
      if (!is_log) {
        blend.store(dx[i], y_i * (dy_i - sum));
      } else {
        blend.store(dx[i], y_i > -0.5F ? (dy_i - sum) - expm1(y_i) * sum : dy_i - exp(y_i) * sum);
      }
    }
  }
}

void run(const SoftmaxForward& p, const Context& context) {
  with_type(p.x.type, [&]<class T>() {
    softmax_forward_kernel<T><<<blocks_for(p.planes.N * p.planes.S), block_threads, 0, context.stream>>>(
        p.algorithm, p.planes, p.x, p.y, p.blend);
  });
}

void run(const SoftmaxBackward& p, const Context& context) {
  with_type(p.y.type, [&]<class T>() {
    softmax_backward_kernel<T><<<blocks_for(p.planes.N * p.planes.S), block_threads, 0, context.stream>>>(
        p.algorithm, p.planes, p.y, p.dy, p.dx, p.blend);
  });
}

}  // namespace

Rungs softmax_rungs() { return {naive<SoftmaxForward>(run), naive<SoftmaxBackward>(run)}; }

}  // namespace tierdnn::tier1
