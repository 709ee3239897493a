/// @file
/// Batch, local response and divisive normalisation.
#pragma once

#include "activation.hpp"

namespace tierdnn {
inline namespace v0 {

/// Batch normalisation's options. Parameters and statistics are contiguous, of the Wide type and batch_norm_shape().
struct BatchNorm {
  bool per_activation = false;  ///< Statistics for each cell of each channel, and not for each channel.
  double epsilon = 1e-5;        ///< Added to the variance.
  double momentum = 0.1;        ///< How far the running statistics move towards the batch's.
  Activation activation = {};   ///< Follows the normalisation, in training.
};

/// What a training pass takes besides x and the parameters. All are optional, and the statistics come in pairs.
struct BatchNormExtras {
  Output running_mean = {};       ///< Moves towards the mean.
  Output running_variance = {};   ///< Moves towards the unbiased variance.
  Output saved_mean = {};         ///< The batch's mean, which spares the backward pass from computing it.
  Output saved_inverse_std = {};  ///< Its `1 / sqrt(variance + epsilon)`.
  Input residual = {};            ///< Added before the activation.
  Reserve* reserve = nullptr;     ///< Needed if the activation is clipped ReLU, ELU, swish or GELU.
};

/// The same for the backward pass.
struct BatchNormBackwardExtras {
  Input saved_mean = {};             ///< From the forward pass.
  Input saved_inverse_std = {};      ///< Likewise.
  Input y = {};                      ///< Needed if there is an activation.
  Output dresidual = {};             ///< The gradient for the residual, if there was one.
  const Reserve* reserve = nullptr;  ///< The forward pass's.
  Blend parameter_blend = {};        ///< For dscale and dbias.
};

/// The shape of the parameters and statistics that go with x.
inline Shape batch_norm_shape(Shape x, const BatchNorm& options = {}) {
  x[0] = 1;
  return options.per_activation ? x : per_channel(x);
}

/// @cond
namespace detail {

struct BatchNormCall {
  BatchNormCall(const Input& x, const BatchNorm& options, bool has_residual, std::initializer_list<Input> parameters)
      : mode(options.per_activation ? CUDNN_BATCHNORM_PER_ACTIVATION : CUDNN_BATCHNORM_SPATIAL),
        x(x),
        parameters(wide_type(x.type), batch_norm_shape(x.shape, options)),
        activation(options.activation) {
    if (options.activation.function != Function::identity) ops = CUDNN_BATCHNORM_OPS_BN_ACTIVATION;
    if (has_residual) ops = CUDNN_BATCHNORM_OPS_BN_ADD_ACTIVATION;
    for (const Input& parameter : parameters) {
      require_packed(parameter, "a parameter or statistic", wide_type(x.type), batch_norm_shape(x.shape, options));
    }
  }

  cudnnBatchNormMode_t mode;
  cudnnBatchNormOps_t ops = CUDNN_BATCHNORM_OPS_BN;
  TensorDescriptor x, parameters;
  ActivationDescriptor activation;
};

}  // namespace detail
/// @endcond

/// `y = scale * (x - mean) / sqrt(variance + epsilon) + bias`, with given statistics. y may be x.
inline void batch_norm_inference(const Handle& handle, const Input& x, const Input& scale, const Input& bias,
                                 const Input& mean, const Input& variance, const Output& y,
                                 const BatchNorm& options = {}, Blend blend = {}) {
  const detail::BatchNormCall call(x, options, false, {scale, bias, mean, variance});
  if (call.ops != CUDNN_BATCHNORM_OPS_BN) throw Error(CUDNN_STATUS_NOT_SUPPORTED, "only training fuses an activation");
  const detail::Scalars s(blend, y);
  check(cudnnBatchNormalizationForwardInference(handle, call.mode, s.alpha, s.beta, call.x, x.data, TensorDescriptor(y),
                                                y.writable(), call.parameters, scale.data, bias.data, mean.data,
                                                variance.data, options.epsilon));
}

/// The same, returning y.
template <TensorLike X>
TensorFor<X> batch_norm_inference(const Handle& handle, const X& x, const Input& scale, const Input& bias,
                                  const Input& mean, const Input& variance, const BatchNorm& options = {}) {
  auto y = detail::result_for(handle, x);
  batch_norm_inference(handle, x, scale, bias, mean, variance, y, options);
  return y;
}

/// The same with the batch's own statistics, as in training.
inline void batch_norm(const Handle& handle, const Input& x, const Input& scale, const Input& bias, const Output& y,
                       const BatchNorm& options = {}, const BatchNormExtras& extras = {}, Blend blend = {}) {
  const auto& [mean, variance, saved_mean, saved_inverse_std, z, reserve] = extras;
  const detail::BatchNormCall call(x, options, bool(z), {scale, bias, mean, variance, saved_mean, saved_inverse_std});
  const detail::Scalars s(blend, y);
  const TensorDescriptor y_desc(y), z_desc(z);
  std::size_t bytes = 0, reserve_bytes = 0;
  check(cudnnGetBatchNormalizationForwardTrainingExWorkspaceSize(handle, call.mode, call.ops, call.x, z_desc, y_desc,
                                                                 call.parameters, call.activation, &bytes));
  check(cudnnGetBatchNormalizationTrainingExReserveSpaceSize(handle, call.mode, call.ops, call.activation, call.x,
                                                             &reserve_bytes));
  if (reserve) reserve->grow(handle, reserve_bytes);
  check(cudnnBatchNormalizationForwardTrainingEx(
      handle, call.mode, call.ops, s.alpha, s.beta, call.x, x.data, z_desc, z.data, y_desc, y.writable(),
      call.parameters, scale.data, bias.data, options.momentum, mean.writable(), variance.writable(), options.epsilon,
      saved_mean.writable(), saved_inverse_std.writable(), call.activation, handle.workspace(bytes), bytes,
      reserve ? reserve->data() : nullptr, reserve ? reserve->bytes() : 0));
}

/// The same, returning y.
template <TensorLike X>
TensorFor<X> batch_norm(const Handle& handle, const X& x, const Input& scale, const Input& bias,
                        const BatchNorm& options = {}, const BatchNormExtras& extras = {}) {
  auto y = detail::result_for(handle, x);
  batch_norm(handle, x, scale, bias, y, options, extras);
  return y;
}

/// The gradients of batch_norm(). dx may be dy.
inline void batch_norm_backward(const Handle& handle, const Input& x, const Input& scale, const Input& dy,
                                const Output& dx, const Output& dscale, const Output& dbias,
                                const BatchNorm& options = {}, const BatchNormBackwardExtras& extras = {},
                                Blend blend = {}) {
  const auto& [saved_mean, saved_inverse_std, y, dz, reserve, parameter_blend] = extras;
  const detail::BatchNormCall call(x, options, bool(dz), {scale, dscale, dbias, saved_mean, saved_inverse_std});
  const detail::Scalars s(blend, dx), p(parameter_blend, dx);
  const TensorDescriptor y_desc(y), dy_desc(dy), dz_desc(dz), dx_desc(dx);
  std::size_t bytes = 0;
  check(cudnnGetBatchNormalizationBackwardExWorkspaceSize(handle, call.mode, call.ops, call.x, y_desc, dy_desc, dz_desc,
                                                          dx_desc, call.parameters, call.activation, &bytes));
  check(cudnnBatchNormalizationBackwardEx(
      handle, call.mode, call.ops, s.alpha, s.beta, p.alpha, p.beta, call.x, x.data, y_desc, y.data, dy_desc, dy.data,
      dz_desc, dz.writable(), dx_desc, dx.writable(), call.parameters, scale.data, nullptr, dscale.writable(),
      dbias.writable(), options.epsilon, saved_mean.data, saved_inverse_std.data, call.activation,
      handle.workspace(bytes), bytes, reserve ? reserve->data() : nullptr, reserve ? reserve->bytes() : 0));
}

/// What batch_norm_backward() returns.
template <class T>
struct BatchNormGradients {
  Tensor<T> dx;            ///< The gradient for x.
  Tensor<Wide<T>> dscale;  ///< The gradient for the scale.
  Tensor<Wide<T>> dbias;   ///< The gradient for the bias.
};

/// The same, returning all three.
template <TensorLike X>
BatchNormGradients<typename X::value_type> batch_norm_backward(const Handle& handle, const X& x, const Input& scale,
                                                               const Input& dy, const BatchNorm& options = {},
                                                               const BatchNormBackwardExtras& extras = {}) {
  BatchNormGradients<typename X::value_type> found{
      detail::result_for(handle, x), {handle, scale.shape}, {handle, scale.shape}};
  batch_norm_backward(handle, x, scale, dy, found.dx, found.dscale, found.dbias, options, extras);
  return found;
}

/// The options of `x * (k + a * mean square)^-b`, where the mean is over a window.
struct LocalNorm {
  unsigned window = 5;  ///< Its length along each of its axes.
  double a = 1e-4;      ///< The weight of the squares.
  double b = 0.75;      ///< The exponent.
  double k = 2;         ///< Keeps the divisor from 0.
};

/// Owns a `cudnnLRNDescriptor_t`.
class LocalNormDescriptor : public Owner<cudnnLRNDescriptor_t, cudnnCreateLRNDescriptor, cudnnDestroyLRNDescriptor> {
 public:
  using Owner::Owner;
  /// Creates the descriptor, and sets it.
  explicit LocalNormDescriptor(const LocalNorm& options) {
    check(cudnnSetLRNDescriptor(get(), options.window, options.a, options.b, options.k));
  }
};

/// Prints what the library holds, or "unset".
inline std::ostream& operator<<(std::ostream& out, const LocalNormDescriptor& desc) {
  LocalNorm norm;
  if (cudnnGetLRNDescriptor(desc, &norm.window, &norm.a, &norm.b, &norm.k)) return out << "unset";
  return out << "window " << norm.window << ", a " << norm.a << ", b " << norm.b << ", k " << norm.k;
}

/// Local response normalisation, whose window runs across channels. y must not be x.
inline void lrn(const Handle& handle, const Input& x, const Output& y, const LocalNorm& options = {},
                Blend blend = {}) {
  const detail::Scalars s(blend, y);
  check(cudnnLRNCrossChannelForward(handle, LocalNormDescriptor(options), CUDNN_LRN_CROSS_CHANNEL_DIM1, s.alpha,
                                    TensorDescriptor(x), x.data, s.beta, TensorDescriptor(y), y.writable()));
}

/// The same, returning y.
template <TensorLike X>
TensorFor<X> lrn(const Handle& handle, const X& x, const LocalNorm& options = {}) {
  auto y = detail::result_for(handle, x);
  lrn(handle, x, y, options);
  return y;
}

/// The gradient for x.
inline void lrn_backward(const Handle& handle, const Input& x, const Input& dy, const Output& dx,
                         const LocalNorm& options = {}, Blend blend = {}) {
  const detail::Scalars s(blend, dx);
  const TensorDescriptor dy_desc(dy);
  check(cudnnLRNCrossChannelBackward(handle, LocalNormDescriptor(options), CUDNN_LRN_CROSS_CHANNEL_DIM1, s.alpha,
                                     dy_desc, nullptr, dy_desc, dy.data, TensorDescriptor(x), x.data, s.beta,
                                     TensorDescriptor(dx), dx.writable()));
}

/// The same, returning dx.
template <TensorLike X>
TensorFor<X> lrn_backward(const Handle& handle, const X& x, const Input& dy, const LocalNorm& options = {}) {
  auto dx = detail::result_for(handle, x);
  lrn_backward(handle, x, dy, dx, options);
  return dx;
}

/// Divisive normalisation, whose window runs across space. `means` lies as x does, or is `{}` for 0.
inline void divisive_norm(const Handle& handle, const Input& x, const Input& means, const Output& y,
                          const LocalNorm& options = {}, Blend blend = {}) {
  detail::require_like(means, "means", x, "x");
  const detail::Scalars s(blend, y);
  check(cudnnDivisiveNormalizationForward(handle, LocalNormDescriptor(options), CUDNN_DIVNORM_PRECOMPUTED_MEANS,
                                          s.alpha, TensorDescriptor(x), x.data, means.data, nullptr, nullptr, s.beta,
                                          TensorDescriptor(y), y.writable()));
}

/// The same, returning y.
template <TensorLike X>
TensorFor<X> divisive_norm(const Handle& handle, const X& x, const Input& means, const LocalNorm& options = {}) {
  auto y = detail::result_for(handle, x);
  divisive_norm(handle, x, means, y, options);
  return y;
}

/// The gradients for x and, unless `dmeans` is `{}`, for the means. dy lies as x does, and dmeans as dx does.
inline void divisive_norm_backward(const Handle& handle, const Input& x, const Input& means, const Input& dy,
                                   const Output& dx, const Output& dmeans, const LocalNorm& options = {},
                                   Blend blend = {}) {
  detail::require_like(means, "means", x, "x");
  detail::require_like(dy, "dy", x, "x");
  detail::require_like(dmeans, "dmeans", dx, "dx");
  const detail::Scalars s(blend, dx);
  check(cudnnDivisiveNormalizationBackward(handle, LocalNormDescriptor(options), CUDNN_DIVNORM_PRECOMPUTED_MEANS,
                                           s.alpha, TensorDescriptor(x), x.data, means.data, dy.data, nullptr, nullptr,
                                           s.beta, TensorDescriptor(dx), dx.writable(), dmeans.writable()));
}

}  // namespace v0
}  // namespace tierdnn
