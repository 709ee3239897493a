/// @file
/// The epilogues of a network's linear layers, which matmul's upper rungs apply in registers.
#pragma once

#include <optional>
#include <utility>

#include "tier2_optimized_cuda/activation/gelu.cuh"
#include "tier2_optimized_cuda/matmul/matrices.cuh"

namespace tierdnn::tier2::matmul {

/// A tensor of the operands' type, with C's shape. It is absent if its scale is 0.
struct Addend {
  Matrices values;
  float scale;
};

// [epilogue]
/// f(alpha * acc + bias) + residual, or with the residual inside f. All of the bias's rows are the same.
struct LayerEpilogue {
  /// It tests for the function once, and not for each value.
  template <int Count>
  __device__ __forceinline__ void activate(float* values) const {
    const auto each = [&](const auto& f) {
#pragma unroll
      for (int i = 0; i < Count; ++i) values[i] = f(values[i]);
    };
    if (mode == CUDNN_ACTIVATION_IDENTITY) return;
    if (mode == TIERDNN_ACTIVATION_GELU_TANH) return each([](float x) { return x * tanh_gate(x).value; });
    if (mode == TIERDNN_ACTIVATION_GELU) return each([](float x) { return x * normal_gate(x).value; });
    if (propagate_nan) return each([](float x) { return x <= 0 ? 0 : x; });
    each([](float x) { return fmaxf(x, 0); });
  }

  bool is_identity() const {
    return alpha == 1 && bias.scale == 0 && residual.scale == 0 && mode == CUDNN_ACTIVATION_IDENTITY;
  }
  __device__ bool adds_residual_first() const { return residual.scale != 0 && !residual_is_last; }

  float alpha = 1;
  Addend bias{}, residual{};
  cudnnActivationMode_t mode = CUDNN_ACTIVATION_IDENTITY;
  bool propagate_nan = false, residual_is_last = false;
};
// [epilogue]

/// The problem's epilogue, if it has that form and its result is float or of the operands' type.
inline std::optional<LayerEpilogue> as_layer_epilogue(const Matmul& p) {
  if (p.c.type != p.a.type && p.c.type != CUDNN_DATA_FLOAT) return std::nullopt;
  LayerEpilogue layer{static_cast<float>(p.epilogue.alpha)};
  bool has_bias = false, has_residual = false;
  for (const Pointwise& step : p.epilogue) {
    const bool has_activated = layer.mode != CUDNN_ACTIVATION_IDENTITY;
    if (step.kind == Pointwise::Kind::activation) {
      const cudnnActivationMode_t mode = step.f.mode;
      if (mode == CUDNN_ACTIVATION_IDENTITY) continue;
      const bool is_known =
          mode == CUDNN_ACTIVATION_RELU || mode == TIERDNN_ACTIVATION_GELU || mode == TIERDNN_ACTIVATION_GELU_TANH;
      if (has_activated || !is_known) return std::nullopt;
      layer.mode = mode;
      layer.propagate_nan = step.f.propagate_nan;
    } else if (step.reads_operand()) {
      if (step.kind != Pointwise::Kind::add || step.operand.type != p.a.type) return std::nullopt;
      const Addend addend{step.operand.broadcast_to(p.c.shape), static_cast<float>(step.scale)};
      if (addend.values.row_stride == 0 && !has_activated && !std::exchange(has_bias, true)) {
        layer.bias = addend;
      } else if (!std::exchange(has_residual, true)) {
        layer.residual = addend;
        layer.residual_is_last = has_activated;
      } else {
        return std::nullopt;
      }
    }
  }
  return layer;
}

}  // namespace tierdnn::tier2::matmul
