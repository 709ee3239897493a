/// @file
/// Both forms of GELU in a few instructions, for kernels that have other things to do. Each is x times a *gate*.
#pragma once

#include "device_math/activation.cuh"
#include "simt/approximate.cuh"

namespace tierdnn::tier2::matmul {

// [gelu]
/// sigmoid(x (linear + cubic x^2)), with the step from e to 2 folded into the constants. The hardware's own tanh would
/// save an instruction, but it is good to only 11 bits, and 1 + tanh cancels in the left tail.
__device__ inline float gelu_tanh_gate(float x) {
  constexpr float to_base_2 = -1.44269504F;
  constexpr float linear = to_base_2 * math::GeluTanh<float>::linear, cubic = to_base_2 * math::GeluTanh<float>::cubic;
  return simt::approximate_reciprocal(1 + simt::approximate_exp2(x * (linear + cubic * (x * x))));
}

/// The normal distribution's share below x, to 10^-6. The logarithm of its tail is nearly a parabola, so a short
/// polynomial fits it. This one is fitted up to 6, and goes on falling beyond.
__device__ inline float gelu_gate(float x) {
  const float t = fabsf(x);
  float power = -3.80050921e-7F;
  power = power * t + 5.9938161e-6F;
  power = power * t - 3.07052846e-6F;
  power = power * t - 6.55973505e-4F;
  power = power * t + 7.87048601e-3F;
  power = power * t - 5.31664044e-2F;
  power = power * t - 0.458944798F;
  power = power * t - 1.15114009F;
  const float tail = simt::approximate_exp2(power * t - 1);
  return x > 0 ? 1 - tail : tail;
}
// [gelu]

__device__ inline float gelu_tanh_slope(float x) {
  const float gate = gelu_tanh_gate(x), bend = x * gate * (1 - gate);  // It is 0 long before x * x overflows.
  return gate + bend * math::GeluTanh<float>::linear + bend * x * x * (3 * math::GeluTanh<float>::cubic);
}

__device__ inline float gelu_slope(float x) {
  return gelu_gate(x) + x * 0.39894228F * simt::approximate_exp(x * x * -0.5F);
}

}  // namespace tierdnn::tier2::matmul
