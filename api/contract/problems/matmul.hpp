/// @file
/// Matrix multiplication, as the tiers see it.
#pragma once

#include "api/contract/epilogue.hpp"

namespace tierdnn {

// [matmul]
/// c[B0,B1,M,N] = epilogue(a[B0,B1,M,K] b[B0,B1,K,N]), with any strides. So a transpose is only strides, a matrix that
/// a batch shares has stride 0, and `beta * c` is an `add` step whose operand is c.
struct Matmul {
  static constexpr const char* operation = "matmul";

  constexpr std::int64_t batches() const { return std::int64_t{c.shape[0]} * c.shape[1]; }
  constexpr int M() const { return c.shape[2]; }
  constexpr int N() const { return c.shape[3]; }
  constexpr int K() const { return a.shape[3]; }

  Tensor a, b;           ///< Of one float type.
  Tensor c;              ///< Double if they are, and otherwise any of float, half and bfloat16.
  cudnnMathType_t math;  ///< Floats may be rounded to TF32 unless this is CUDNN_FMA_MATH.
  Epilogue epilogue;

  bool operator==(const Matmul&) const = default;
};
// [matmul]

// [bias_activation]
/// The way back through y = f(z), where z = a b + bias: dz = dy f'(z), and dbias is the sum of dz's rows.
struct BiasActivationBackward {
  static constexpr const char* operation = "bias_activation_backward";

  constexpr int M() const { return dy.shape[0]; }
  constexpr int N() const { return dy.shape[1]; }

  Activation f;
  Tensor z, dy, dz;  ///< M x N. z has no data if f is the identity, and dz has none if it is not wanted.
  Tensor dbias;      ///< 1 x N.

  bool operator==(const BiasActivationBackward&) const = default;
};
// [bias_activation]

}  // namespace tierdnn
