/// @file
/// GELU in few enough instructions to keep up with memory. A 16-bit element leaves an H100 time for under 40, and
/// `erfc` alone takes more. Each form here takes one exponential and one reciprocal from the special function unit.
#pragma once

#include "device_math/activation.cuh"
#include "simt/approximate.cuh"

namespace tierdnn::tier2 {

/// GELU is x times the gate, and its slope is the gate plus x times the gate's.
struct GeluGate {
  float value, x_times_slope;
};

// [gates]
/// The normal distribution's tail past |x| is its bell curve times a slow function, which is nearly a polynomial in t.
/// These coefficients minimise the largest relative error up to |x| = 14, where floats run out. It is 2e-7.
__device__ inline GeluGate normal_gate(float x) {
  const float bell = simt::approximate_exp2(x * x * -0.72134752F);
  const float t = simt::approximate_reciprocal(1 + 0.3F * fabs(x));
  constexpr float coefficients[]{0.035677202F, -0.1572132F, 0.20637093F, -0.053699702F,
                                 0.12857014F,  0.09991091F, 0.12075437F, 0.11962927F};
  float polynomial = coefficients[0];
#pragma unroll
  for (int i = 1; i < 8; ++i) polynomial = polynomial * t + coefficients[i];
  const float tail = polynomial * t * bell;
  return {x < 0 ? tail : 1 - tail, x * bell * 0.39894228F};
}

__device__ inline GeluGate tanh_gate(float x) {
  using Form = math::GeluTanh<float>;
  const float odds_against = simt::approximate_exp(-x * (Form::linear + Form::cubic * x * x));
  const float gate = simt::approximate_reciprocal(1 + odds_against), bend = x * gate * (1 - gate);
  return {gate, bend * Form::linear + bend * x * x * (3 * Form::cubic)};
}
// [gates]

}  // namespace tierdnn::tier2
