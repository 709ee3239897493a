/// @file
/// The part of an Epilogue that the fast kernels are compiled for, and apply while a sum is still in its register.
#pragma once

#include "api/contract/blend.hpp"
#include "device_math/activation.cuh"

namespace tierdnn::tier2 {

// [epilogue]
/// relu(alpha * acc + residual_scale * residual + bias). The residual and the bias have the operands' type `T`, and the
/// residual has the result's layout. Blending with beta is the case in which the residual is the result itself.
struct FusedEpilogue {
  /// `offset` is the accumulator's place in the result.
  template <class T>
  __device__ float apply(float acc, std::int64_t offset, int channel) const {
    acc *= alpha;
    if (residual_scale != 0) acc += residual_scale * widen(static_cast<const T*>(residual)[offset]);
    if (has_bias) acc += widen(static_cast<const T*>(bias)[channel * bias_stride]);
    return relu ? activate(acc) : acc;
  }
  // [epilogue]
  __device__ float activate(float value) const { return math::activate({CUDNN_ACTIVATION_RELU, propagate_nan}, value); }

  /// A rung that is repaired must show every accumulator to this.
  __device__ void watch(float acc) const {
    if (saw_nan && isnan(acc)) atomicExch(saw_nan, 1);
  }

  constexpr bool is_identity() const { return alpha == 1 && residual_scale == 0 && !has_bias && !relu; }
  constexpr bool needs_a_look() const { return !is_identity() || saw_nan; }

  float alpha = 1, residual_scale = 0;
  const void *residual = nullptr, *bias = nullptr;
  std::int64_t bias_stride = 0;
  bool has_bias = false;  ///< A plan may be made before there are any pointers.
  bool relu = false, propagate_nan = false;
  int* saw_nan = nullptr;  ///< A flag for convolution/common/repair.cuh, if the rung needs that.
};

inline FusedEpilogue blending(Blend blend, const void* result) {
  return {static_cast<float>(blend.alpha), static_cast<float>(blend.beta), result};
}

/// Stores in an array of `T`, or of floats if the rest of the epilogue is still to come.
template <class T>
__device__ void store_as(void* array, bool is_float, std::int64_t offset, float value) {
  if (sizeof(T) == 2 && is_float) {
    static_cast<float*>(array)[offset] = value;
  } else {
    static_cast<T*>(array)[offset] = narrow<T>(value);
  }
}

}  // namespace tierdnn::tier2
