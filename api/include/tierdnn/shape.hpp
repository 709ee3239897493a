/// @file
/// Sizes, strides and element types.
#pragma once

#include <algorithm>
#include <cstdint>
#include <initializer_list>
#include <ostream>
#include <span>
#include <type_traits>

#include "error.hpp"

/// @cond
struct __half;
struct __nv_bfloat16;
/// @endcond

namespace tierdnn {
inline namespace v0 {

/// A number for each of at most eight axes.
template <class Number>
class Axes {
 public:
  Axes() = default;
  /// Throws if there are more than eight.
  Axes(std::initializer_list<Number> numbers) : Axes(std::span<const Number>(numbers.begin(), numbers.size())) {}
  /// The same, from an array.
  explicit Axes(std::span<const Number> numbers) {
    for (const Number number : numbers) push_back(number);
  }

  /// The number of axes.
  int rank() const noexcept { return rank_; }
  /// The numbers, as the C interface takes them.
  const Number* data() const noexcept { return numbers_.data(); }
  /// The first number.
  const Number* begin() const noexcept { return data(); }
  /// Past the last number.
  const Number* end() const noexcept { return data() + rank_; }
  /// Throws if there is no such axis.
  Number operator[](int axis) const { return numbers_[checked(axis)]; }
  /// The same, for changing it.
  Number& operator[](int axis) { return numbers_[checked(axis)]; }
  /// Whether both have the same rank and numbers.
  bool operator==(const Axes&) const = default;

  /// Adds a last axis.
  void push_back(Number number) {
    if (rank_ == CUDNN_DIM_MAX) detail::refuse("a tensor has at most 8 axes");
    numbers_[rank_++] = number;
  }

 private:
  int checked(int axis) const {
    if (axis >= 0 && axis < rank_) return axis;
    detail::refuse("there is no axis " + std::to_string(axis) + " at rank " + std::to_string(rank_));
  }

  int rank_ = 0;
  std::array<Number, CUDNN_DIM_MAX> numbers_{};
};

/// Sizes in the order N, C, then the spatial axes, whatever the layout.
using Shape = Axes<int>;
/// Counted in elements.
using Strides = Axes<std::int64_t>;

/// Such as "2x3x8x8".
template <class Number>
std::string to_string(const Axes<Number>& axes, char separator = 'x') {
  std::string text;
  for (const Number number : axes) text += separator + std::to_string(number);
  return text.erase(0, 1);
}

/// Prints to_string().
template <class Number>
std::ostream& operator<<(std::ostream& out, const Axes<Number>& axes) {
  return out << to_string(axes);
}

/// The product of the sizes.
inline std::size_t count_of(const Shape& shape) {
  std::size_t count = 1;
  for (const int size : shape) count *= size;
  return count;
}

/// 1 x C x 1 ...: the shape of a bias for a tensor of this shape.
inline Shape per_channel(Shape shape) {
  for (int axis = 0; axis < shape.rank(); ++axis) {
    if (axis != 1) shape[axis] = 1;
  }
  return shape;
}

/// An order of elements without gaps.
enum class Layout {
  nchw = CUDNN_TENSOR_NCHW,  ///< Row-major: the last axis is innermost.
  nhwc = CUDNN_TENSOR_NHWC   ///< Channels are innermost.
};

/// The strides of a tensor without gaps.
inline Strides packed_strides(const Shape& shape, Layout layout = Layout::nchw) {
  Strides strides;
  while (strides.rank() < shape.rank()) strides.push_back(1);
  const bool channels_innermost = layout == Layout::nhwc && shape.rank() > 1;
  std::size_t step = channels_innermost ? shape[1] : 1;
  for (int axis = shape.rank() - 1; axis >= 0; --axis) {
    if (axis == 1 && channels_innermost) continue;
    strides[axis] = static_cast<std::int64_t>(step);
    step *= shape[axis];
  }
  return strides;
}

/// Whether the strides are those of the layout. The stride of an axis of size 1 does not matter.
inline bool is_contiguous(const Shape& shape, const Strides& strides, Layout layout = Layout::nchw) {
  const Strides packed = packed_strides(shape, layout);
  for (int axis = 0; axis < shape.rank(); ++axis) {
    if (shape[axis] > 1 && strides[axis] != packed[axis]) return false;
  }
  return true;
}

/// An option with a value for each spatial axis, as in `.pad = {1, 2}`, or one for all, as in `.pad = 1`.
class PerAxis {
 public:
  PerAxis() = default;
  /// One value for all axes.
  PerAxis(int all) : values_{all} {}
  /// One for each.
  PerAxis(std::initializer_list<int> each) : values_(each) {}

  /// Whether no value was given.
  bool empty() const noexcept { return values_.rank() == 0; }
  /// Exactly `axes` values. Otherwise it throws, and calls the option `name`.
  Shape for_axes(int axes, const char* name) const {
    if (values_.rank() == axes) return values_;
    if (values_.rank() != 1 || axes < 1) {
      detail::refuse(name + (" has " + std::to_string(values_.rank())) + " values, but the tensor has " +
                     std::to_string(std::max(axes, 0)) + " spatial axes");
    }
    Shape repeated;
    while (repeated.rank() < axes) repeated.push_back(values_[0]);
    return repeated;
  }

 private:
  Shape values_;
};

/// The bits of a half, for programs without CUDA's `__half`. `convert` makes and reads them.
struct Half {
  std::uint16_t bits;  ///< Sign, 5 of exponent and 10 of fraction.
};

/// The bits of a bfloat16, for programs without CUDA's `__nv_bfloat16`.
struct BFloat16 {
  std::uint16_t bits;  ///< Sign, 8 of exponent and 7 of fraction.
};

/// @cond
namespace detail {

template <class T>
constexpr cudnnDataType_t unknown_type() {
  static_assert(!std::is_same_v<T, T>, "TierDNN has no such element type; specialise data_type_of to add one");
  return {};
}

/// The name at `value`'s position, or the number if there is none.
inline std::string name_of(int value, std::initializer_list<const char*> names) {
  return value >= 0 && value < static_cast<int>(names.size()) ? names.begin()[value] : std::to_string(value);
}

}  // namespace detail
/// @endcond

/// The C interface's name for an element type. Specialise it for a 16-bit type of your own.
template <class T>
inline constexpr cudnnDataType_t data_type_of = detail::unknown_type<T>();

/// @cond
template <class T>
inline constexpr cudnnDataType_t data_type_of<const T> = data_type_of<T>;
template <>
inline constexpr cudnnDataType_t data_type_of<float> = CUDNN_DATA_FLOAT;
template <>
inline constexpr cudnnDataType_t data_type_of<double> = CUDNN_DATA_DOUBLE;
template <>
inline constexpr cudnnDataType_t data_type_of<Half> = CUDNN_DATA_HALF;
template <>
inline constexpr cudnnDataType_t data_type_of<__half> = CUDNN_DATA_HALF;
template <>
inline constexpr cudnnDataType_t data_type_of<BFloat16> = CUDNN_DATA_BFLOAT16;
template <>
inline constexpr cudnnDataType_t data_type_of<__nv_bfloat16> = CUDNN_DATA_BFLOAT16;
template <>
inline constexpr cudnnDataType_t data_type_of<std::int8_t> = CUDNN_DATA_INT8;
template <>
inline constexpr cudnnDataType_t data_type_of<std::uint8_t> = CUDNN_DATA_UINT8;
template <>
inline constexpr cudnnDataType_t data_type_of<std::int32_t> = CUDNN_DATA_INT32;
/// @endcond

/// The type of the statistics and parameters that go with tensors of T.
template <class T>
using Wide = std::conditional_t<data_type_of<T> == CUDNN_DATA_DOUBLE, double, float>;

/// Such as "float".
inline std::string to_string(cudnnDataType_t type) {
  return detail::name_of(type,
                         {"float", "double", "half", "int8", "int32", "int8x4", "uint8", "uint8x4", "int8x32", "bf16"});
}

}  // namespace v0
}  // namespace tierdnn
