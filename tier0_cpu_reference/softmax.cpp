/// @file
/// Softmax, by its definition.
#include "api/contract/problems/softmax.hpp"

#include <cmath>

#include "tier0_cpu_reference/reference.hpp"

namespace tierdnn::tier0 {
namespace {

// [forward]
/// y(c) = exp(x(c) - shift) / sum of exp(x - shift). Any shift gives the same y; the maximum keeps exp in range.
template <class T>
void softmax_forward(cudnnSoftmaxAlgorithm_t algorithm, Planes at, FlatView<const T> x, FlatView<T> y, Blend blend) {
  for (const auto [n, s] : each_index(at.N, at.S)) {
    double shift = 0;
    if (algorithm != CUDNN_SOFTMAX_FAST) {
      shift = lowest<double>;  // Finite, since -inf minus -inf would be NaN.
      for (std::int64_t c = 0; c < at.C; ++c) shift = std::fmax(shift, double{x[at(n, c, s)]});
    }

    double sum = 0;
    for (std::int64_t c = 0; c < at.C; ++c) sum += std::exp(x[at(n, c, s)] - shift);
    if (algorithm != CUDNN_SOFTMAX_FAST && sum == 0) sum = 1;  // Scores that are all -inf give 0, not 0 / 0.

    for (std::int64_t c = 0; c < at.C; ++c) {
      const double shifted = x[at(n, c, s)] - shift;
      blend.store(y[at(n, c, s)], algorithm == CUDNN_SOFTMAX_LOG ? shifted - std::log(sum) : std::exp(shifted) / sum);
    }
  }
}
// [forward]

// [backward]
/// dx = y (dy - sum of y dy), or for the logarithm, dx = dy - exp(y) (sum of dy).
template <class T>
void softmax_backward(cudnnSoftmaxAlgorithm_t algorithm, Planes at, FlatView<const T> y, FlatView<const T> dy,
                      FlatView<T> dx, Blend blend) {
  const bool is_log = algorithm == CUDNN_SOFTMAX_LOG;
  for (const auto [n, s] : each_index(at.N, at.S)) {
    double sum = 0;
    for (std::int64_t c = 0; c < at.C; ++c) {
      const std::int64_t i = at(n, c, s);
      sum += is_log ? double{dy[i]} : double{y[i]} * dy[i];
    }
    for (std::int64_t c = 0; c < at.C; ++c) {
      const std::int64_t i = at(n, c, s);
      blend.store(dx[i], is_log ? dy[i] - std::exp(double{y[i]}) * sum : y[i] * (dy[i] - sum));
    }
  }
}
// [backward]

void run(const SoftmaxForward& p, const Context&) {
  with_type(p.x.type, [&]<class T>() { softmax_forward<T>(p.algorithm, p.planes, p.x, p.y, p.blend); });
}

void run(const SoftmaxBackward& p, const Context&) {
  with_type(p.y.type, [&]<class T>() { softmax_backward<T>(p.algorithm, p.planes, p.y, p.dy, p.dx, p.blend); });
}

}  // namespace

Rungs softmax_rungs() { return {reference<SoftmaxForward>(run), reference<SoftmaxBackward>(run)}; }

}  // namespace tierdnn::tier0
