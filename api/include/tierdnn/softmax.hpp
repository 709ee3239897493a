/// @file
/// Softmax.
#pragma once

#include "tensor.hpp"

namespace tierdnn {
inline namespace v0 {

/// The algorithms of `cudnnSoftmaxAlgorithm_t`.
enum class SoftmaxKind { fast = CUDNN_SOFTMAX_FAST, accurate = CUDNN_SOFTMAX_ACCURATE, log = CUDNN_SOFTMAX_LOG };

/// Which elements sum to 1: all of an image, or the channels of one cell.
enum class SoftmaxOver { instance = CUDNN_SOFTMAX_MODE_INSTANCE, channels = CUDNN_SOFTMAX_MODE_CHANNEL };

/// Softmax's options.
struct Softmax {
  SoftmaxKind kind = SoftmaxKind::accurate;  ///< What is computed.
  SoftmaxOver over = SoftmaxOver::channels;  ///< Which elements sum to 1.
};

/// `y = exp(x) / sum(exp(x))`. y may be x.
inline void softmax(const Handle& handle, const Input& x, const Output& y, const Softmax& options = {},
                    Blend blend = {}) {
  const detail::Scalars s(blend, y);
  check(cudnnSoftmaxForward(handle, cudnnSoftmaxAlgorithm_t(options.kind), cudnnSoftmaxMode_t(options.over), s.alpha,
                            TensorDescriptor(x), x.data, s.beta, TensorDescriptor(y), y.writable()));
}

/// The same, returning y.
template <TensorLike X>
TensorFor<X> softmax(const Handle& handle, const X& x, const Softmax& options = {}) {
  auto y = detail::result_for(handle, x);
  softmax(handle, x, y, options);
  return y;
}

/// The gradient for x, from the forward pass's result y. dx may be dy.
inline void softmax_backward(const Handle& handle, const Input& y, const Input& dy, const Output& dx,
                             const Softmax& options = {}, Blend blend = {}) {
  const detail::Scalars s(blend, dx);
  check(cudnnSoftmaxBackward(handle, cudnnSoftmaxAlgorithm_t(options.kind), cudnnSoftmaxMode_t(options.over), s.alpha,
                             TensorDescriptor(y), y.data, TensorDescriptor(dy), dy.data, s.beta, TensorDescriptor(dx),
                             dx.writable()));
}

/// The same, returning dx.
template <TensorLike Y>
TensorFor<Y> softmax_backward(const Handle& handle, const Y& y, const Input& dy, const Softmax& options = {}) {
  auto dx = detail::result_for(handle, y);
  softmax_backward(handle, y, dy, dx, options);
  return dx;
}

}  // namespace v0
}  // namespace tierdnn
