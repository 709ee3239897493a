/// @file
/// What the primitives share on their way to the C interface. None of it is for users.
#pragma once

#include "view.hpp"

namespace tierdnn {
inline namespace v0 {

/// @cond
namespace detail {

/// What the C interface's getters fill.
struct AxesBuffer {
  int* data() { return values.data(); }
  Shape first(int rank) const { return Shape(std::span<const int>(values.data(), rank)); }
  std::array<int, CUDNN_DIM_MAX> values{};
};

/// alpha or beta, in the type that goes with the tensor. It converts to the pointer that the C interface takes.
class Scalar {
 public:
  Scalar(double value, const Input& tensor)
      : wide_(value), narrow_(static_cast<float>(value)), is_wide_(tensor.type == CUDNN_DATA_DOUBLE) {}
  operator const void*() const { return is_wide_ ? static_cast<const void*>(&wide_) : &narrow_; }

 private:
  double wide_;
  float narrow_;
  bool is_wide_;
};

struct Scalars {
  Scalars(Blend blend, const Input& tensor) : alpha(blend.alpha, tensor), beta(blend.beta, tensor) {}
  Scalar alpha, beta;
};

inline cudnnNanPropagation_t nan_option(bool propagate) {
  return propagate ? CUDNN_PROPAGATE_NAN : CUDNN_NOT_PROPAGATE_NAN;
}

inline const char* nan_note(cudnnNanPropagation_t option) {
  return option == CUDNN_PROPAGATE_NAN ? ", propagating NaN" : "";
}

inline cudnnDataType_t wide_type(cudnnDataType_t type) { return type == CUDNN_DATA_DOUBLE ? type : CUDNN_DATA_FLOAT; }

/// A tensor that fits both layouts, or neither, keeps the one that its strides were made for.
inline Layout layout_of(const Input& x) {
  const bool channels_innermost = x.shape.rank() > 2 && x.strides[1] == 1 && x.strides != packed_strides(x.shape);
  return channels_innermost ? Layout::nhwc : Layout::nchw;
}

inline void require_shape(const Input& x, const char* name, const Shape& shape) {
  if (x.shape != shape) refuse(name + (" is " + to_string(x.shape)) + ", but must be " + to_string(shape));
}

/// For an argument that the C interface takes without a descriptor, and so cannot check. An absent one passes.
inline void require_packed(const Input& x, const char* name, cudnnDataType_t type, const Shape& shape) {
  if (!x || (x.type == type && x.shape == shape && is_contiguous(x.shape, x.strides))) return;
  refuse(name + (" is " + to_string(x.type)) + ' ' + to_string(x.shape) + " with strides " + to_string(x.strides, ',') +
         ", but must be " + to_string(type) + ' ' + to_string(shape) + " and contiguous");
}

/// The same for an argument that shares another's descriptor.
inline void require_like(const Input& x, const char* name, const Input& other, const char* other_name) {
  if (!x || (x.type == other.type && x.shape == other.shape && x.strides == other.strides)) return;
  refuse(std::string(name) + " must have the type, the shape and the strides of " + other_name);
}

}  // namespace detail
/// @endcond

}  // namespace v0
}  // namespace tierdnn
