/// @file
/// Tensors that own nothing, and the forms in which the primitives take them.
#pragma once

#include <concepts>
#include <utility>

#include "shape.hpp"

namespace tierdnn {
inline namespace v0 {

/// Elements that lie elsewhere, on the host or on a GPU. A `View<const T>` can only be read.
template <class T>
class View {
 public:
  /// The type of an element.
  using value_type = std::remove_const_t<T>;

  /// Contiguous elements.
  View(T* data, const Shape& shape, Layout layout = Layout::nchw) : View(data, shape, packed_strides(shape, layout)) {}
  /// An input's stride may be 0, which repeats it along that axis.
  View(T* data, const Shape& shape, const Strides& strides) : data_(data), shape_(shape), strides_(strides) {
    if (strides.rank() != shape.rank()) {
      detail::refuse("the shape is " + to_string(shape) + ", but the strides are " + to_string(strides, ','));
    }
  }
  /// Any view can be read.
  operator View<const T>() const { return {data_, shape_, strides_}; }

  /// The first element.
  T* data() const noexcept { return data_; }
  /// The sizes.
  const Shape& shape() const noexcept { return shape_; }
  /// In elements.
  const Strides& strides() const noexcept { return strides_; }
  /// The number of elements.
  std::size_t size() const { return count_of(shape_); }
  /// Whether the elements lie in this order, without gaps.
  bool is_contiguous(Layout layout = Layout::nchw) const { return tierdnn::is_contiguous(shape_, strides_, layout); }

  /// One element of a view of host memory. The indices are checked.
  template <std::integral... Index>
  T& operator()(Index... indices) const {
    const Strides index{static_cast<std::int64_t>(indices)...};
    const auto inside = [](std::int64_t i, int size) { return i >= 0 && i < size; };
    if (!std::equal(index.begin(), index.end(), shape_.begin(), shape_.end(), inside)) {
      detail::refuse("the index " + to_string(index, ',') + " is not in a tensor of " + to_string(shape_));
    }
    std::int64_t offset = 0;
    for (int axis = 0; axis < index.rank(); ++axis) offset += index[axis] * strides_[axis];
    return data_[offset];
  }

  /// The part from `first` up to `last` along one axis.
  View slice(int axis, int first, int last) const {
    if (first < 0 || first >= last || last > shape_[axis]) {
      detail::refuse("the slice from " + std::to_string(first) + " to " + std::to_string(last) + " is not in axis " +
                     std::to_string(axis) + " of " + to_string(shape_));
    }
    Shape part = shape_;
    part[axis] = last - first;
    return {data_ + first * strides_[axis], part, strides_};
  }

  /// The same elements with two axes exchanged.
  View transpose(int first_axis, int second_axis) const {
    View turned = *this;
    std::swap(turned.shape_[first_axis], turned.shape_[second_axis]);
    std::swap(turned.strides_[first_axis], turned.strides_[second_axis]);
    return turned;
  }

  /// The same elements in another shape. The view must be contiguous.
  View reshape(const Shape& other) const {
    if (!is_contiguous() || count_of(other) != size()) {
      detail::refuse("a view of " + to_string(shape_) + " with strides " + to_string(strides_, ',') +
                     " cannot be reshaped to " + to_string(other));
    }
    return {data_, other};
  }

 private:
  T* data_;
  Shape shape_;
  Strides strides_;
};

/// A View or a Tensor.
template <class X>
concept TensorLike = requires(const X& x) {
  typename X::value_type;
  { x.data() } -> std::convertible_to<const typename X::value_type*>;
  { x.shape() } -> std::convertible_to<Shape>;
  { x.strides() } -> std::convertible_to<Strides>;
};

/// How a primitive takes a tensor that it reads. Any View or Tensor converts to it, and `{}` means none.
struct Input {
  Input() = default;
  /// Takes x's pointer, and copies no element.
  template <TensorLike X>
  Input(const X& x)
      : data(x.data()), type(data_type_of<typename X::value_type>), shape(x.shape()), strides(x.strides()) {}

  /// Whether there is a tensor.
  explicit operator bool() const noexcept { return shape.rank() > 0; }

  const void* data = nullptr;               ///< The first element.
  cudnnDataType_t type = CUDNN_DATA_FLOAT;  ///< The type of an element.
  Shape shape;                              ///< Of rank 0 if there is no tensor.
  Strides strides;                          ///< In elements.
};

/// The same for a tensor that it writes. Only those whose elements are not const convert to it.
struct Output : Input {
  Output() = default;
  /// Takes x's pointer.
  template <class X>
    requires TensorLike<std::remove_cvref_t<X>> && std::convertible_to<decltype(std::declval<X&>().data()), void*>
  Output(X&& x) : Input(x) {}

  /// The first element, for writing.
  void* writable() const noexcept { return const_cast<void*>(data); }
};

/// A result is stored as `alpha * value + beta * old`. With beta 0 the old value is not read.
struct Blend {
  double alpha = 1;  ///< The factor on the result.
  double beta = 0;   ///< The factor on the old value.
};

}  // namespace v0
}  // namespace tierdnn
