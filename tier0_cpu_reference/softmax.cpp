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

    // The maximum's term is exactly 1. Small terms would vanish beside it, and the logarithm needs them.
    double ones = 0, rest = 0;
    for (std::int64_t c = 0; c < at.C; ++c) {
      const double term = std::exp(x[at(n, c, s)] - shift);
      (term == 1 ? ones : rest) += term;
    }
    if (algorithm != CUDNN_SOFTMAX_FAST && ones == 0) ones = 1;  // Scores that are all -inf give 0, not 0 / 0.
    const double sum = ones + rest, log_sum = std::log1p(ones - 1 + rest);

    for (std::int64_t c = 0; c < at.C; ++c) {
      const double shifted = x[at(n, c, s)] - shift;
      blend.store(y[at(n, c, s)], algorithm == CUDNN_SOFTMAX_LOG ? shifted - log_sum : std::exp(shifted) / sum);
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
      const double y_i = y[i], dy_i = dy[i];
      if (!is_log) {
        blend.store(dx[i], y_i * (dy_i - sum));
      } else {  // Near 0, exp(y) would round to 1. expm1(y) is exp(y) - 1 with all its digits.
        blend.store(dx[i], y_i > -0.5 ? (dy_i - sum) - std::expm1(y_i) * sum : dy_i - std::exp(y_i) * sum);
      }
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
