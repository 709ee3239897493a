/// @file
/// Reduction, as the tiers see it.
#pragma once

#include "api/contract/blend.hpp"
#include "api/contract/views.hpp"

namespace tierdnn {

struct Reduction {
  /// Whether the result is one of the terms, so that it has an index.
  constexpr bool selects() const {
    return op == CUDNN_REDUCE_TENSOR_MIN || op == CUDNN_REDUCE_TENSOR_MAX || op == CUDNN_REDUCE_TENSOR_AMAX;
  }

  cudnnReduceTensorOp_t op;
  bool propagate_nan;
  std::int64_t outputs, terms;  ///< The elements of c, and how many of a's go into each.

  bool operator==(const Reduction&) const = default;
};

struct ReduceTensor {
  static constexpr const char* operation = "reduce";

  // [rows]
  /// a with the reduced axes last, so that term t of output i is its element i * terms + t.
  constexpr Tensor rows() const {
    unsigned reduced = 0;
    for (int axis = 0; axis < a.shape.rank; ++axis) reduced |= unsigned{c.shape[axis] == 1} << axis;
    return a.with_axes_last(reduced);
  }
  // [rows]

  Reduction reduction;
  Tensor a, c;
  Tensor indices;  ///< Packed int32. May lack data.
  Blend blend;

  bool operator==(const ReduceTensor&) const = default;
};

}  // namespace tierdnn
