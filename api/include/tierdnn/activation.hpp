/// @file
/// Activation.
#pragma once

#include "tensor.hpp"

namespace tierdnn {
inline namespace v0 {

/// The functions of `cudnnActivationMode_t`.
enum class Function {
  sigmoid = CUDNN_ACTIVATION_SIGMOID,
  relu = CUDNN_ACTIVATION_RELU,
  tanh = CUDNN_ACTIVATION_TANH,
  clipped_relu = CUDNN_ACTIVATION_CLIPPED_RELU,
  elu = CUDNN_ACTIVATION_ELU,
  identity = CUDNN_ACTIVATION_IDENTITY,
  swish = CUDNN_ACTIVATION_SWISH,
  gelu = TIERDNN_ACTIVATION_GELU,
  gelu_tanh = TIERDNN_ACTIVATION_GELU_TANH
};

/// An activation's options.
struct Activation {
  Function function = Function::identity;  ///< The function.
  double coefficient = 1;                  ///< Clipped ReLU's ceiling, ELU's depth or swish's slope.
  bool propagate_nan = true;               ///< Otherwise the ReLUs turn NaN into 0.
};

/// Owns a `cudnnActivationDescriptor_t`.
class ActivationDescriptor
    : public Owner<cudnnActivationDescriptor_t, cudnnCreateActivationDescriptor, cudnnDestroyActivationDescriptor> {
 public:
  using Owner::Owner;
  /// Creates the descriptor, and sets it.
  explicit ActivationDescriptor(const Activation& options) {
    check(cudnnSetActivationDescriptor(get(), cudnnActivationMode_t(options.function),
                                       detail::nan_option(options.propagate_nan), options.coefficient));
    if (options.function == Function::swish) check(cudnnSetActivationDescriptorSwishBeta(get(), options.coefficient));
  }
};

/// Prints what the library holds, which as in cuDNN is a sigmoid until it is set, or "unset" if it was moved from.
inline std::ostream& operator<<(std::ostream& out, const ActivationDescriptor& desc) {
  cudnnActivationMode_t mode{};
  cudnnNanPropagation_t nan{};
  double coefficient = 0;
  if (cudnnGetActivationDescriptor(desc, &mode, &nan, &coefficient)) return out << "unset";
  if (mode == CUDNN_ACTIVATION_SWISH) check(cudnnGetActivationDescriptorSwishBeta(desc, &coefficient));
  return out << detail::name_of(
                    mode, {"sigmoid", "relu", "tanh", "clipped_relu", "elu", "identity", "swish", "gelu", "gelu_tanh"})
             << ", coefficient " << coefficient << detail::nan_note(nan);
}

/// `y = f(x)`. y may be x.
inline void activation(const Handle& handle, const Input& x, const Output& y, const Activation& options,
                       Blend blend = {}) {
  const detail::Scalars s(blend, y);
  check(cudnnActivationForward(handle, ActivationDescriptor(options), s.alpha, TensorDescriptor(x), x.data, s.beta,
                               TensorDescriptor(y), y.writable()));
}

/// The same, returning y.
template <TensorLike X>
TensorFor<X> activation(const Handle& handle, const X& x, const Activation& options) {
  auto y = detail::result_for(handle, x);
  activation(handle, x, y, options);
  return y;
}

/// `dx = dy * f'(x)`, where y is the forward pass's result. dx may be dy.
inline void activation_backward(const Handle& handle, const Input& x, const Input& y, const Input& dy, const Output& dx,
                                const Activation& options, Blend blend = {}) {
  const detail::Scalars s(blend, dx);
  check(cudnnActivationBackward(handle, ActivationDescriptor(options), s.alpha, TensorDescriptor(y), y.data,
                                TensorDescriptor(dy), dy.data, TensorDescriptor(x), x.data, s.beta,
                                TensorDescriptor(dx), dx.writable()));
}

/// The same, returning dx.
template <TensorLike X>
TensorFor<X> activation_backward(const Handle& handle, const X& x, const Input& y, const Input& dy,
                                 const Activation& options) {
  auto dx = detail::result_for(handle, x);
  activation_backward(handle, x, y, dy, dx, options);
  return dx;
}

}  // namespace v0
}  // namespace tierdnn
