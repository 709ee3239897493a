/// @file
/// Batch normalisation. Inference has a thread per element; the passes that need a channel's sums, a thread per
/// channel. Those have so many tensors that their kernels take the whole problem.
#include "api/contract/problems/batch_norm.hpp"
#include "device_math/activation.cuh"
#include "tier1_naive_cuda/naive.cuh"

namespace tierdnn::tier1 {
namespace {

// [moments]
struct Moments {
  double mean, variance;
};

template <class T>
__device__ Moments moments_of(Planes at, const FlatView<T>& x, std::int64_t c) {
  const std::int64_t M = at.N * at.S;
  LongSum sum = 0, squares = 0;
  for (std::int64_t m = 0; m < M; ++m) sum += widen(x[at(m / at.S, c, m % at.S)]);
  const double mean = sum / M;
  for (std::int64_t m = 0; m < M; ++m) {
    const double distance = widen(x[at(m / at.S, c, m % at.S)]) - mean;
    squares += distance * distance;
  }
  return {mean, squares / M};
}
// [moments]

// [inference]
/// The host makes the views. A thread that made its own would copy them to local memory, all for one element.
template <class T, class Real>
__global__ void batch_norm_inference_kernel(Planes planes, FlatView<const T> x, FlatView<const Real> mean,
                                            FlatView<const Real> variance, Real epsilon, FlatView<const Real> scale,
                                            FlatView<const Real> bias, FlatView<T> y, Blend blend) {
  for (std::int64_t i = blockIdx.x * blockDim.x + threadIdx.x; i < planes.elements(); i += gridDim.x * blockDim.x) {
    const std::int64_t c = i / planes.S % planes.C;
    const Real normalised = (widen(x[i]) - mean[c]) / sqrt(variance[c] + epsilon);
    blend.store(y[i], scale[c] * normalised + bias[c]);
  }
}
// [inference]

// [training]
template <class T>
__global__ void batch_norm_training_kernel(BatchNormTraining p) {
  using Real = Accumulator<T>;
  const Planes at = p.planes;
  const std::int64_t M = at.N * at.S;
  const FlatView<T> x = p.x, z = p.z, before = p.fusion.before, y = p.y;
  const FlatView<Real> scale = p.scale, bias = p.bias, running_mean = p.running_mean,
                       running_variance = p.running_variance, saved_mean = p.saved_mean,
                       saved_inverse_std = p.saved_inverse_std;

  for (std::int64_t c = blockIdx.x * blockDim.x + threadIdx.x; c < at.C; c += gridDim.x * blockDim.x) {
    const auto [mean, variance] = moments_of(at, x, c);
    const double inverse_std = 1 / sqrt(variance + p.epsilon);
    for (std::int64_t m = 0; m < M; ++m) {
      const std::int64_t i = at(m / at.S, c, m % at.S);
      const Real value =
          scale[c] * static_cast<Real>((widen(x[i]) - mean) * inverse_std) + bias[c] + (z ? widen(z[i]) : 0);
      if (before) before[i] = narrow<T>(value);
      p.blend.store(y[i], math::activate(p.fusion.f, value));
    }

    if (running_mean) {
      const Blend update{p.factor, 1 - p.factor};
      update.store(running_mean[c], mean);
      update.store(running_variance[c], M > 1 ? variance * M / (M - 1) : 0);
    }
    if (saved_mean) {
      saved_mean[c] = mean;
      saved_inverse_std[c] = inverse_std;
    }
  }
}
// [training]

template <class T>
__global__ void batch_norm_backward_kernel(BatchNormBackward p) {
  const Planes at = p.planes;
  const std::int64_t M = at.N * at.S;
  const FlatView<T> x = p.x, before = p.fusion.before, y = p.y, dy = p.dy, dz = p.dz, dx = p.dx;
  const FlatView<Accumulator<T>> scale = p.scale, dscale = p.dscale, dbias = p.dbias, saved_mean = p.saved_mean,
                                 saved_inverse_std = p.saved_inverse_std;
  const auto g = [&](std::int64_t i) {
    if (!y) return widen(dy[i]);
    return math::activation_gradient(p.fusion.f, widen(before ? before[i] : y[i]), widen(y[i]), widen(dy[i]));
  };

  for (std::int64_t c = blockIdx.x * blockDim.x + threadIdx.x; c < at.C; c += gridDim.x * blockDim.x) {
    const Moments again = saved_mean ? Moments{} : moments_of(at, x, c);
    const double mean = saved_mean ? saved_mean[c] : again.mean;
    const double inverse_std = saved_mean ? saved_inverse_std[c] : 1 / sqrt(again.variance + p.epsilon);
    const auto normalised = [&](std::int64_t i) { return (widen(x[i]) - mean) * inverse_std; };

    LongSum bias_gradient = 0, scale_gradient = 0;
    for (std::int64_t m = 0; m < M; ++m) {
      const std::int64_t i = at(m / at.S, c, m % at.S);
      bias_gradient += g(i);
      scale_gradient += g(i) * normalised(i);
    }
    for (std::int64_t m = 0; m < M; ++m) {
      const std::int64_t i = at(m / at.S, c, m % at.S);
      const double gradient = g(i), through_statistics = (bias_gradient + normalised(i) * scale_gradient) / M;
      p.blend.store(dx[i], scale[c] * inverse_std * (gradient - through_statistics));
      if (dz) p.blend.store(dz[i], gradient);
    }
    p.parameter_blend.store(dbias[c], bias_gradient);
    p.parameter_blend.store(dscale[c], scale_gradient);
  }
}

void run(const BatchNormInference& p, const Context& context) {
  with_type(p.x.type, [&]<class T>() {
    using Real = Accumulator<T>;
    batch_norm_inference_kernel<T, Real><<<blocks_for(p.x.elements()), block_threads, 0, context.stream>>>(
        p.planes, p.x, p.mean, p.variance, static_cast<Real>(p.epsilon), p.scale, p.bias, p.y, p.blend);
  });
}

void run(const BatchNormTraining& p, const Context& context) {
  with_type(p.x.type, [&]<class T>() {
    batch_norm_training_kernel<T><<<blocks_for(p.planes.C), block_threads, 0, context.stream>>>(p);
  });
}

void run(const BatchNormBackward& p, const Context& context) {
  with_type(p.x.type, [&]<class T>() {
    batch_norm_backward_kernel<T><<<blocks_for(p.planes.C), block_threads, 0, context.stream>>>(p);
  });
}

}  // namespace

Rungs batch_norm_rungs() {
  return {naive<BatchNormInference>(run), naive<BatchNormTraining>(run), naive<BatchNormBackward>(run)};
}

}  // namespace tierdnn::tier1
