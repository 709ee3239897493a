/// @file
/// Tensor and filter descriptors. The primitives make their own; these are for calling the C interface.
#pragma once

#include <climits>

#include "detail.hpp"
#include "owner.hpp"

namespace tierdnn {
inline namespace v0 {

/// Owns a `cudnnTensorDescriptor_t`.
class TensorDescriptor
    : public Owner<cudnnTensorDescriptor_t, cudnnCreateTensorDescriptor, cudnnDestroyTensorDescriptor> {
 public:
  using Owner::Owner;
  /// Describes a contiguous tensor.
  TensorDescriptor(cudnnDataType_t type, const Shape& shape, Layout layout = Layout::nchw) { set(type, shape, layout); }

  /// Describes a View or a Tensor. For none, it stays unset.
  explicit TensorDescriptor(const Input& x) {
    if (!x) return;
    for (const Layout layout : {Layout::nchw, Layout::nhwc}) {
      if (!is_contiguous(x.shape, x.strides, layout)) continue;
      set(x.type, x.shape, layout);
      return;
    }
    Shape strides;
    for (const std::int64_t stride : x.strides) {
      if (stride < 0 || stride > INT_MAX) detail::refuse("a stride of " + std::to_string(stride) + " is out of range");
      strides.push_back(static_cast<int>(stride));
    }
    check(cudnnSetTensorNdDescriptor(get(), x.type, x.shape.rank(), x.shape.data(), strides.data()));
  }

  /// The sizes that it was set with.
  Shape shape() const {
    cudnnDataType_t type{};
    int rank = 0;
    detail::AxesBuffer shape, strides;
    check(cudnnGetTensorNdDescriptor(get(), CUDNN_DIM_MAX, &type, &rank, shape.data(), strides.data()));
    return shape.first(rank);
  }

  /// From the first element to the end of the last.
  std::size_t bytes() const {
    std::size_t bytes = 0;
    check(cudnnGetTensorSizeInBytes(get(), &bytes));
    return bytes;
  }

 private:
  void set(cudnnDataType_t type, const Shape& shape, Layout layout) {
    check(cudnnSetTensorNdDescriptorEx(get(), cudnnTensorFormat_t(layout), type, shape.rank(), shape.data()));
  }
};

/// Owns a `cudnnFilterDescriptor_t`.
class FilterDescriptor
    : public Owner<cudnnFilterDescriptor_t, cudnnCreateFilterDescriptor, cudnnDestroyFilterDescriptor> {
 public:
  using Owner::Owner;
  /// Describes contiguous filters.
  FilterDescriptor(cudnnDataType_t type, const Shape& shape, Layout layout = Layout::nchw) {
    check(cudnnSetFilterNdDescriptor(get(), type, cudnnTensorFormat_t(layout), shape.rank(), shape.data()));
  }
  /// Describes a View or a Tensor, which must be contiguous in one of the two layouts.
  explicit FilterDescriptor(const Input& w) : FilterDescriptor(w.type, w.shape, layout_of(w)) {}

 private:
  static Layout layout_of(const Input& w) {
    if (is_contiguous(w.shape, w.strides)) return Layout::nchw;
    if (is_contiguous(w.shape, w.strides, Layout::nhwc)) return Layout::nhwc;
    detail::refuse("the filters have strides " + to_string(w.strides, ',') + ", but must be contiguous");
  }
};

/// Prints what the library holds, or "unset".
inline std::ostream& operator<<(std::ostream& out, const TensorDescriptor& desc) {
  cudnnDataType_t type{};
  int rank = 0;
  detail::AxesBuffer shape, strides;
  if (cudnnGetTensorNdDescriptor(desc, CUDNN_DIM_MAX, &type, &rank, shape.data(), strides.data()) || rank == 0) {
    return out << "unset";
  }
  return out << to_string(type) << ' ' << shape.first(rank) << ", strides " << to_string(strides.first(rank), ',');
}

/// Prints what the library holds, or "unset".
inline std::ostream& operator<<(std::ostream& out, const FilterDescriptor& desc) {
  cudnnDataType_t type{};
  cudnnTensorFormat_t format{};
  int rank = 0;
  detail::AxesBuffer shape;
  if (cudnnGetFilterNdDescriptor(desc, CUDNN_DIM_MAX, &type, &format, &rank, shape.data()) || rank == 0) {
    return out << "unset";
  }
  return out << to_string(type) << ' ' << shape.first(rank) << ' ' << detail::name_of(format, {"nchw", "nhwc", "vect"});
}

}  // namespace v0
}  // namespace tierdnn
