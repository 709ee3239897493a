/// @file
/// Arithmetic on whole tensors, as the tiers see it.
#pragma once

#include "api/contract/blend.hpp"
#include "api/contract/views.hpp"

namespace tierdnn {

struct AddTensor {
  static constexpr const char* operation = "add";
  Tensor a;  ///< To be broadcast to c's shape.
  Tensor c;
  Blend blend;

  bool operator==(const AddTensor&) const = default;
};

struct TransformTensor {
  static constexpr const char* operation = "transform";
  Tensor x;  ///< To be broadcast to y's shape. Both may be of any type.
  Tensor y;
  Blend blend;

  bool operator==(const TransformTensor&) const = default;
};

/// Calls `body<X, Y>()` with the types that `x` and `y` name.
template <class Body>
void with_any_types(cudnnDataType_t x, cudnnDataType_t y, const Body& body) {
  with_any_type(x, [&]<class X>() { with_any_type(y, [&]<class Y>() { body.template operator()<X, Y>(); }); });
}

struct SetTensor {
  static constexpr const char* operation = "fill";
  Tensor y;
  double value;

  bool operator==(const SetTensor&) const = default;
};

struct ScaleTensor {
  static constexpr const char* operation = "scale";
  Tensor y;
  double alpha;

  bool operator==(const ScaleTensor&) const = default;
};

/// op(alpha1 a, alpha2 b).
struct BinaryOperation {
  cudnnOpTensorOp_t op;
  bool propagate_nan;
  double alpha1, alpha2;

  bool operator==(const BinaryOperation&) const = default;
};

struct OpTensor {
  static constexpr const char* operation = "binary";
  BinaryOperation f;
  Tensor a, b;  ///< To be broadcast to c's shape. For an operation of one argument, b is a.
  Tensor c;
  Blend blend;

  bool operator==(const OpTensor&) const = default;
};

}  // namespace tierdnn
