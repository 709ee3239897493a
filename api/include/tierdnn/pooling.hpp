/// @file
/// Pooling.
#pragma once

#include "tensor.hpp"

namespace tierdnn {
inline namespace v0 {

/// What a window becomes. `mean_padded` counts the padding among its cells, and `mean` does not.
enum class PoolingMode {
  max = CUDNN_POOLING_MAX_DETERMINISTIC,
  mean = CUDNN_POOLING_AVERAGE_COUNT_EXCLUDE_PADDING,
  mean_padded = CUDNN_POOLING_AVERAGE_COUNT_INCLUDE_PADDING
};

/// Pooling's options.
struct Pooling {
  PoolingMode mode = PoolingMode::max;  ///< What a window becomes.
  PerAxis window = 2;                   ///< Its size.
  PerAxis pad = 0;                      ///< Cells on each side of the input.
  PerAxis stride = {};                  ///< The window, unless given.
  bool propagate_nan = true;            ///< Otherwise a maximum ignores NaN.
};

/// Owns a `cudnnPoolingDescriptor_t`.
class PoolingDescriptor
    : public Owner<cudnnPoolingDescriptor_t, cudnnCreatePoolingDescriptor, cudnnDestroyPoolingDescriptor> {
 public:
  using Owner::Owner;
  /// Creates the descriptor, and sets it.
  explicit PoolingDescriptor(const Pooling& options, int spatial_axes = 2) {
    const Shape window = options.window.for_axes(spatial_axes, "window");
    const Shape stride = options.stride.empty() ? window : options.stride.for_axes(spatial_axes, "stride");
    check(cudnnSetPoolingNdDescriptor(get(), cudnnPoolingMode_t(options.mode),
                                      detail::nan_option(options.propagate_nan), spatial_axes, window.data(),
                                      options.pad.for_axes(spatial_axes, "pad").data(), stride.data()));
  }
};

/// Prints what the library holds, or "unset".
inline std::ostream& operator<<(std::ostream& out, const PoolingDescriptor& desc) {
  cudnnPoolingMode_t mode{};
  cudnnNanPropagation_t nan{};
  int rank = 0;
  detail::AxesBuffer window, pad, stride;
  if (cudnnGetPoolingNdDescriptor(desc, CUDNN_DIM_MAX, &mode, &nan, &rank, window.data(), pad.data(), stride.data()) ||
      rank == 0) {
    return out << "unset";
  }
  return out << detail::name_of(mode, {"max", "mean_padded", "mean", "max"}) << " of " << window.first(rank) << ", pad "
             << pad.first(rank) << ", stride " << stride.first(rank) << detail::nan_note(nan);
}

/// The shape of y.
inline Shape pooling_shape(const Shape& x, const Pooling& options = {}) {
  detail::AxesBuffer y;
  check(cudnnGetPoolingNdForwardOutputDim(PoolingDescriptor(options, x.rank() - 2),
                                          TensorDescriptor(CUDNN_DATA_FLOAT, x), x.rank(), y.data()));
  return y.first(x.rank());
}

/// Pools x into y, which may be smaller than pooling_shape() or overhang.
inline void pooling(const Handle& handle, const Input& x, const Output& y, const Pooling& options = {},
                    Blend blend = {}) {
  const detail::Scalars s(blend, y);
  check(cudnnPoolingForward(handle, PoolingDescriptor(options, x.shape.rank() - 2), s.alpha, TensorDescriptor(x),
                            x.data, s.beta, TensorDescriptor(y), y.writable()));
}

/// The same, returning y.
template <TensorLike X>
TensorFor<X> pooling(const Handle& handle, const X& x, const Pooling& options = {}) {
  auto y = detail::result_for(handle, x, pooling_shape(x.shape(), options));
  pooling(handle, x, y, options);
  return y;
}

/// The gradient for x.
inline void pooling_backward(const Handle& handle, const Input& x, const Input& dy, const Output& dx,
                             const Pooling& options = {}, Blend blend = {}) {
  const detail::Scalars s(blend, dx);
  check(cudnnPoolingBackward(handle, PoolingDescriptor(options, x.shape.rank() - 2), s.alpha, nullptr, nullptr,
                             TensorDescriptor(dy), dy.data, TensorDescriptor(x), x.data, s.beta, TensorDescriptor(dx),
                             dx.writable()));
}

/// The same, returning dx.
template <TensorLike X>
TensorFor<X> pooling_backward(const Handle& handle, const X& x, const Input& dy, const Pooling& options = {}) {
  auto dx = detail::result_for(handle, x);
  pooling_backward(handle, x, dy, dx, options);
  return dx;
}

}  // namespace v0
}  // namespace tierdnn
