/// @file
/// Layer normalisation and RMS normalisation.
#pragma once

#include "tensor.hpp"

namespace tierdnn {
inline namespace v0 {

/// Layer normalisation's options.
struct LayerNorm {
  bool rms = false;       ///< RMS normalisation, which subtracts no mean.
  int axes = 1;           ///< How many of the last axes make up a row.
  double epsilon = 1e-5;  ///< Added to the variance.
};

/// What the forward pass saves for the backward pass. Both are contiguous, of the Wide type and layer_norm_shape().
struct LayerNormStatistics {
  Output mean = {};         ///< Each row's mean. RMS normalisation has none.
  Output inverse_std = {};  ///< Its `1 / sqrt(variance + epsilon)`.
};

/// The shape of the statistics that go with x: a row's axes have size 1.
inline Shape layer_norm_shape(Shape x, const LayerNorm& options = {}) {
  for (int back = 1; back <= std::min(options.axes, x.rank()); ++back) x[x.rank() - back] = 1;
  return x;
}

/// @cond
namespace detail {

inline void require_statistics(const Input& x, const LayerNorm& options, const LayerNormStatistics& saved) {
  require_packed(saved.mean, "mean", wide_type(x.type), layer_norm_shape(x.shape, options));
  require_packed(saved.inverse_std, "inverse_std", wide_type(x.type), layer_norm_shape(x.shape, options));
}

}  // namespace detail
/// @endcond

/// `y = (x - mean) / sqrt(variance + epsilon) * weight + bias`, in each row. y may be x.
/// The weight and the bias have a row's shape, and x's type or the Wide one. Either may be `{}`.
inline void layer_norm(const Handle& handle, const Input& x, const Input& weight, const Input& bias, const Output& y,
                       const LayerNorm& options = {}, const LayerNormStatistics& saved = {}) {
  detail::require_statistics(x, options, saved);
  check(tierdnnLayerNormForward(handle, options.rms ? TIERDNN_NORM_RMS : TIERDNN_NORM_LAYER, options.axes,
                                options.epsilon, TensorDescriptor(x), x.data, TensorDescriptor(weight), weight.data,
                                TensorDescriptor(bias), bias.data, TensorDescriptor(y), y.writable(),
                                saved.mean.writable(), saved.inverse_std.writable()));
}

/// The same, returning y.
template <TensorLike X>
TensorFor<X> layer_norm(const Handle& handle, const X& x, const Input& weight = {}, const Input& bias = {},
                        const LayerNorm& options = {}, const LayerNormStatistics& saved = {}) {
  TensorFor<X> y(handle, x.shape(), Storage{.zeroed = false});
  layer_norm(handle, x, weight, bias, y, options, saved);
  return y;
}

/// The gradients of layer_norm(), from the statistics that it saved. dx may be dy, and dweight and dbias may be `{}`.
inline void layer_norm_backward(const Handle& handle, const Input& x, const Input& weight,
                                const LayerNormStatistics& saved, const Input& dy, const Output& dx,
                                const Output& dweight = {}, const Output& dbias = {}, const LayerNorm& options = {}) {
  detail::require_statistics(x, options, saved);
  check(tierdnnLayerNormBackward(handle, options.rms ? TIERDNN_NORM_RMS : TIERDNN_NORM_LAYER, options.axes,
                                 TensorDescriptor(x), x.data, TensorDescriptor(weight), weight.data, saved.mean.data,
                                 saved.inverse_std.data, TensorDescriptor(dy), dy.data, TensorDescriptor(dx),
                                 dx.writable(), TensorDescriptor(dweight), dweight.writable(), TensorDescriptor(dbias),
                                 dbias.writable()));
}

}  // namespace v0
}  // namespace tierdnn
