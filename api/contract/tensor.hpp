/// @file
/// A tensor as the tiers receive it: a pointer, and what its descriptor said.
///
/// The contract's functions are constexpr, which is also what lets kernels call them.
#pragma once

#include <array>
#include <cstdint>
#include <initializer_list>

#include "api/contract/types.hpp"

namespace tierdnn {

inline constexpr int max_rank = CUDNN_DIM_MAX;

/// Sizes, in the order N, C, then the spatial axes.
struct Shape {
  constexpr Shape() = default;
  constexpr Shape(std::initializer_list<int> sizes) {
    for (const int size : sizes) dims[rank++] = size;
  }

  constexpr const int* begin() const { return dims.data(); }
  constexpr const int* end() const { return dims.data() + rank; }
  /// Axes past the rank have size 1. To change a size, write to `dims`.
  constexpr int operator[](int axis) const { return axis < rank ? dims[axis] : 1; }
  constexpr bool operator==(const Shape&) const = default;

  /// The product of the sizes from `first_axis` on.
  constexpr std::int64_t elements(int first_axis = 0) const {
    std::int64_t product = 1;
    for (int axis = first_axis; axis < rank; ++axis) product *= dims[axis];
    return product;
  }

  int rank = 0;
  std::array<int, max_rank> dims{};
};

/// In elements.
using Strides = std::array<std::int64_t, max_rank>;

struct Tensor {
  constexpr std::int64_t elements() const { return shape.elements(); }

  /// From the first element to the end of the last.
  constexpr std::int64_t span_bytes() const {
    const Tensor plain = without_vectors();
    std::int64_t last = 0;
    for (int axis = 0; axis < plain.shape.rank; ++axis) last += (plain.shape[axis] - 1) * plain.strides[axis];
    return (last + 1) * size_of(type);
  }

  /// The same elements in the same order, with the lanes as an axis of their own after the channels.
  constexpr Tensor without_vectors() const {
    if (lanes == 1) return *this;
    Tensor plain{type, {shape[0], shape[1] / lanes, lanes}, {strides[0], strides[1], 1}, data, name};
    for (int axis = 2; axis < shape.rank; ++axis) {
      plain.strides[plain.shape.rank] = strides[axis];
      plain.shape.dims[plain.shape.rank++] = shape[axis];
    }
    return plain;
  }

  /// The same data repeated along its axes of size 1, to fill `larger`.
  constexpr Tensor broadcast_to(const Shape& larger) const {
    Tensor repeated{type, larger, strides, data, name, lanes};
    for (int axis = 0; axis < larger.rank; ++axis) {
      if (shape[axis] == 1) repeated.strides[axis] = 0;
    }
    return repeated;
  }

  /// The same elements in another order: the axes whose bits are set move behind the others.
  constexpr Tensor with_axes_last(unsigned axes) const {
    Tensor reordered{type, {}, {}, data, name};
    for (const bool moved : {false, true}) {
      for (int axis = 0; axis < shape.rank; ++axis) {
        if ((axes >> axis & 1) != moved) continue;
        reordered.strides[reordered.shape.rank] = strides[axis];
        reordered.shape.dims[reordered.shape.rank++] = shape[axis];
      }
    }
    return reordered;
  }

  constexpr Tensor channels_last() const { return with_axes_last(1U << 1); }

  cudnnDataType_t type = CUDNN_DATA_FLOAT;
  Shape shape;
  Strides strides{};
  void* data = nullptr;   ///< Null in a size query, which must allow for any alignment.
  const char* name = "";  ///< Which argument it was, for messages and traces.
  int lanes = 1;          ///< 4 for NCHW_VECT_C, where strides[1] leads from one vector of 8-bit channels to the next.

  bool operator==(const Tensor&) const = default;
};

}  // namespace tierdnn
