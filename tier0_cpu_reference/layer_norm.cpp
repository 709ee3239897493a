/// @file
/// Layer normalisation and RMS normalisation, by their definition. Element j of row i is number i * D + j.
#include "api/contract/problems/layer_norm.hpp"

#include <cmath>

#include "tier0_cpu_reference/reference.hpp"

namespace tierdnn::tier0 {
namespace {

// [forward]
template <class T>
void layer_norm_forward(const LayerNormForward& p) {
  const std::int64_t D = p.width();
  const FlatView<T> x = p.x, y = p.y;
  const ParameterView<T> weight = p.weight, bias = p.bias;
  const FlatView<Accumulator<T>> saved_mean = p.mean, saved_inverse_std = p.inverse_std;

  for (std::int64_t i = 0; i < p.rows(); ++i) {
    double sum = 0, squares = 0;
    for (std::int64_t j = 0; j < D; ++j) sum += x[i * D + j];
    const double mean = p.centred ? sum / D : 0;
    for (std::int64_t j = 0; j < D; ++j) squares += (x[i * D + j] - mean) * (x[i * D + j] - mean);
    const double inverse_std = 1 / std::sqrt(squares / D + p.epsilon);

    for (std::int64_t j = 0; j < D; ++j) {
      const double normalised = (x[i * D + j] - mean) * inverse_std;
      y[i * D + j] = narrow<T>(normalised * weight.value_or(j, 1) + bias.value_or(j, 0));
    }
    if (saved_mean) saved_mean[i] = mean;
    if (saved_inverse_std) saved_inverse_std[i] = inverse_std;
  }
}
// [forward]

// [backward]
/// With g = weight dy, a row's dx is inverse_std (g - the mean of g - normalised (the mean of g normalised)).
template <class T>
void layer_norm_backward(const LayerNormBackward& p) {
  const std::int64_t D = p.width();
  const FlatView<T> x = p.x, dy = p.dy, dx = p.dx;
  const ParameterView<T> weight = p.weight, dweight = p.dweight, dbias = p.dbias;
  const FlatView<Accumulator<T>> mean = p.mean, inverse_std = p.inverse_std;
  const auto normalised = [&](std::int64_t i, std::int64_t j) {
    return (double{x[i * D + j]} - (p.centred ? mean[i] : 0)) * inverse_std[i];
  };
  const auto g = [&](std::int64_t i, std::int64_t j) { return double{dy[i * D + j]} * weight.value_or(j, 1); };

  // The parameters come first, since dx may replace dy.
  for (std::int64_t j = 0; j < D; ++j) {
    double weight_gradient = 0, bias_gradient = 0;
    for (std::int64_t i = 0; i < p.rows(); ++i) {
      weight_gradient += dy[i * D + j] * normalised(i, j);
      bias_gradient += dy[i * D + j];
    }
    dweight.store(j, weight_gradient);
    dbias.store(j, bias_gradient);
  }

  for (std::int64_t i = 0; i < p.rows(); ++i) {
    double through_mean = 0, through_variance = 0;
    for (std::int64_t j = 0; j < D; ++j) {
      if (p.centred) through_mean += g(i, j);
      through_variance += g(i, j) * normalised(i, j);
    }
    for (std::int64_t j = 0; j < D; ++j) {
      dx[i * D + j] = narrow<T>(inverse_std[i] * (g(i, j) - (through_mean + normalised(i, j) * through_variance) / D));
    }
  }
}
// [backward]

void run(const LayerNormForward& p, const Context&) {
  with_type(p.x.type, [&]<class T>() { layer_norm_forward<T>(p); });
}

void run(const LayerNormBackward& p, const Context&) {
  with_type(p.x.type, [&]<class T>() { layer_norm_backward<T>(p); });
}

}  // namespace

Rungs layer_norm_rungs() { return {reference<LayerNormForward>(run), reference<LayerNormBackward>(run)}; }

}  // namespace tierdnn::tier0
