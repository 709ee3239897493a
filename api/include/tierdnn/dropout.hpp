/// @file
/// Dropout.
#pragma once

#include "tensor.hpp"

namespace tierdnn {
inline namespace v0 {

/// Owns a `cudnnDropoutDescriptor_t` and its states: a rate, and a series of masks that the seed decides.
class Dropout : public Owner<cudnnDropoutDescriptor_t, cudnnCreateDropoutDescriptor, cudnnDestroyDropoutDescriptor> {
 public:
  /// Starts at the first mask of the seed's series.
  Dropout(const Handle& handle, float rate, unsigned long long seed = 0) : states_(handle, states_bytes(handle)) {
    check(cudnnSetDropoutDescriptor(get(), handle, rate, states_.data(), states_.bytes(), seed));
  }
  /// The states of an adopted descriptor stay the caller's, and those of a released one stay this object's.
  Dropout(Adopt, cudnnDropoutDescriptor_t raw, const Handle& handle) : Owner(adopt, raw), states_(handle, 0) {}

  /// The share of elements that are dropped.
  float rate() const {
    float rate = 0;
    check(cudnnGetDropoutDescriptor(get(), states_.handle(), &rate, nullptr, nullptr));
    return rate;
  }

 private:
  static std::size_t states_bytes(const Handle& handle) {
    std::size_t bytes = 0;
    check(cudnnDropoutGetStatesSize(handle, &bytes));
    return bytes;
  }

  Memory states_;
};

/// Prints the rate.
inline std::ostream& operator<<(std::ostream& out, const Dropout& masks) {
  return masks.get() ? out << "dropout of " << masks.rate() : out << "unset";
}

/// Draws the next of the masks into `mask`, and scales what it keeps by `1 / (1 - rate)`. y may be x.
inline void dropout(const Handle& handle, const Input& x, const Output& y, Dropout& masks, Reserve& mask) {
  const TensorDescriptor x_desc(x);
  std::size_t bytes = 0;
  check(cudnnDropoutGetReserveSpaceSize(x_desc, &bytes));
  mask.grow(handle, bytes);
  check(
      cudnnDropoutForward(handle, masks, x_desc, x.data, TensorDescriptor(y), y.writable(), mask.data(), mask.bytes()));
}

/// The same, returning y.
template <TensorLike X>
TensorFor<X> dropout(const Handle& handle, const X& x, Dropout& masks, Reserve& mask) {
  auto y = detail::result_for(handle, x);
  dropout(handle, x, y, masks, mask);
  return y;
}

/// Applies the forward pass's mask to a gradient. dx may be dy.
inline void dropout_backward(const Handle& handle, const Input& dy, const Output& dx, const Dropout& masks,
                             const Reserve& mask) {
  check(cudnnDropoutBackward(handle, masks, TensorDescriptor(dy), dy.data, TensorDescriptor(dx), dx.writable(),
                             mask.data(), mask.bytes()));
}

/// The same, returning dx.
template <TensorLike Y>
TensorFor<Y> dropout_backward(const Handle& handle, const Y& dy, const Dropout& masks, const Reserve& mask) {
  auto dx = detail::result_for(handle, dy);
  dropout_backward(handle, dy, dx, masks, mask);
  return dx;
}

}  // namespace v0
}  // namespace tierdnn
