/// @file
/// Batch normalisation, by its definition.
#include "api/contract/problems/batch_norm.hpp"

#include <cmath>

#include "tier0_cpu_reference/activation_formulas.hpp"
#include "tier0_cpu_reference/reference.hpp"

namespace tierdnn::tier0 {
namespace {

// [moments]
struct Moments {
  double mean, variance;
};

/// The mean first, then the squared distances from it. The mean of x^2 less the mean squared would cancel.
template <class T>
Moments moments_of(Planes at, FlatView<const T> x, std::int64_t c) {
  const auto M = static_cast<double>(at.N * at.S);
  double sum = 0, squares = 0;
  for (const auto [n, s] : each_index(at.N, at.S)) sum += x[at(n, c, s)];
  const double mean = sum / M;
  for (const auto [n, s] : each_index(at.N, at.S)) squares += std::pow(x[at(n, c, s)] - mean, 2);
  return {mean, squares / M};
}
// [moments]

template <class T>
void batch_norm_inference(const BatchNormInference& p) {
  const Planes at = p.planes;
  const FlatView<T> x = p.x, y = p.y;
  const FlatView<Accumulator<T>> scale = p.scale, bias = p.bias, mean = p.mean, variance = p.variance;
  for (const auto [n, c, s] : each_index(at.N, at.C, at.S)) {
    const double normalised = (double{x[at(n, c, s)]} - mean[c]) / std::sqrt(variance[c] + p.epsilon);
    p.blend.store(y[at(n, c, s)], scale[c] * normalised + bias[c]);
  }
}

template <class T>
void batch_norm_training(const BatchNormTraining& p) {
  const Planes at = p.planes;
  const auto M = static_cast<double>(at.N * at.S);
  const FlatView<T> x = p.x, z = p.z, before = p.fusion.before, y = p.y;
  const FlatView<Accumulator<T>> scale = p.scale, bias = p.bias, running_mean = p.running_mean,
                                 running_variance = p.running_variance, saved_mean = p.saved_mean,
                                 saved_inverse_std = p.saved_inverse_std;

  // [training]
  for (std::int64_t c = 0; c < at.C; ++c) {
    const auto [mean, variance] = moments_of<T>(at, p.x, c);
    const double inverse_std = 1 / std::sqrt(variance + p.epsilon);
    for (const auto [n, s] : each_index(at.N, at.S)) {
      const std::int64_t i = at(n, c, s);
      const double value = scale[c] * (x[i] - mean) * inverse_std + bias[c] + (z ? double{z[i]} : 0);
      if (before) before[i] = narrow<T>(value);
      p.blend.store(y[i], activate(p.fusion.f, value));
    }

    if (running_mean) {
      const Blend update{.alpha = p.factor, .beta = 1 - p.factor};
      update.store(running_mean[c], mean);
      update.store(running_variance[c], M > 1 ? variance * M / (M - 1) : 0);
    }
    if (saved_mean) {
      saved_mean[c] = mean;
      saved_inverse_std[c] = inverse_std;
    }
  }
  // [training]
}

template <class T>
void batch_norm_backward(const BatchNormBackward& p) {
  const Planes at = p.planes;
  const auto M = static_cast<double>(at.N * at.S);
  const FlatView<T> x = p.x, before = p.fusion.before, y = p.y, dy = p.dy, dz = p.dz, dx = p.dx;
  const FlatView<Accumulator<T>> scale = p.scale, dscale = p.dscale, dbias = p.dbias, saved_mean = p.saved_mean,
                                 saved_inverse_std = p.saved_inverse_std;
  // The gradient as it arrives at the normalisation, through any activation.
  const auto g = [&](std::int64_t i) -> double {
    return y ? activation_gradient(p.fusion.f, before ? before[i] : y[i], y[i], dy[i]) : double{dy[i]};
  };

  for (std::int64_t c = 0; c < at.C; ++c) {
    const double mean = saved_mean ? saved_mean[c] : moments_of<T>(at, p.x, c).mean;
    const double inverse_std =
        saved_mean ? saved_inverse_std[c] : 1 / std::sqrt(moments_of<T>(at, p.x, c).variance + p.epsilon);
    // [backward]
    const auto normalised = [&](std::int64_t i) { return (x[i] - mean) * inverse_std; };

    double bias_gradient = 0, scale_gradient = 0;
    for (const auto [n, s] : each_index(at.N, at.S)) {
      bias_gradient += g(at(n, c, s));
      scale_gradient += g(at(n, c, s)) * normalised(at(n, c, s));
    }
    for (const auto [n, s] : each_index(at.N, at.S)) {
      const std::int64_t i = at(n, c, s);
      const double gradient = g(i), through_statistics = (bias_gradient + normalised(i) * scale_gradient) / M;
      p.blend.store(dx[i], scale[c] * inverse_std * (gradient - through_statistics));
      if (dz) p.blend.store(dz[i], gradient);
    }
    p.parameter_blend.store(dbias[c], bias_gradient);
    p.parameter_blend.store(dscale[c], scale_gradient);
    // [backward]
  }
}

void run(const BatchNormInference& p, const Context&) {
  with_type(p.x.type, [&]<class T>() { batch_norm_inference<T>(p); });
}

void run(const BatchNormTraining& p, const Context&) {
  with_type(p.x.type, [&]<class T>() { batch_norm_training<T>(p); });
}

void run(const BatchNormBackward& p, const Context&) {
  with_type(p.x.type, [&]<class T>() { batch_norm_backward<T>(p); });
}

}  // namespace

Rungs batch_norm_rungs() {
  return {reference<BatchNormInference>(run), reference<BatchNormTraining>(run), reference<BatchNormBackward>(run)};
}

}  // namespace tierdnn::tier0
