/// @file
/// Typed ways to index attention's tensors.
#pragma once

#include "api/contract/problems/attention.hpp"

namespace tierdnn {

/// `x(b, h, token, c)`, with any strides. An axis of size 1 repeats, whatever its index.
template <class T>
struct HeadView {
  constexpr HeadView(const Tensor& tensor)
      : data(static_cast<T*>(tensor.data)),
        stride_b(tensor.shape[0] > 1 ? tensor.strides[0] : 0),
        stride_h(tensor.shape[1] > 1 ? tensor.strides[1] : 0),
        stride_token(tensor.shape[2] > 1 ? tensor.strides[2] : 0),
        stride_c(tensor.shape[3] > 1 ? tensor.strides[3] : 0) {}

  constexpr std::int64_t offset(int b, int h, int token, int c = 0) const {
    return b * stride_b + h * stride_h + token * stride_token + c * stride_c;
  }
  constexpr T& operator()(int b, int h, int token, int c = 0) const { return data[offset(b, h, token, c)]; }
  /// False for an optional tensor that the caller left out.
  constexpr explicit operator bool() const { return data != nullptr; }

  T* data;
  std::int64_t stride_b, stride_h, stride_token, stride_c;
};

/// The bias or its gradient, which is of type T or float.
template <class T>
struct BiasView {
  constexpr BiasView(const Tensor& tensor)
      : as_own(tensor), as_float(tensor.type == CUDNN_DATA_FLOAT ? static_cast<float*>(tensor.data) : nullptr) {}

  constexpr Accumulator<T> operator()(int b, int h, int query, int key) const {
    const std::int64_t offset = as_own.offset(b, h, query, key);
    return as_float ? as_float[offset] : widen(as_own.data[offset]);
  }
  constexpr void store(int b, int h, int query, int key, double value) const {
    const std::int64_t offset = as_own.offset(b, h, query, key);
    if (as_float) {
      as_float[offset] = narrow<float>(value);
    } else {
      as_own.data[offset] = narrow<T>(value);
    }
  }
  constexpr explicit operator bool() const { return as_own.data != nullptr; }

  HeadView<T> as_own;
  float* as_float;  ///< Null unless it is float.
};

}  // namespace tierdnn
