/// @file
/// The special function unit's own instructions, good to about two units in the last place.
///
/// `__expf` and its kin wrap these in code for subnormal numbers, which costs more than the instruction itself. Here
/// a number below 2^-126 counts as 0. The emulator computes exactly.
#pragma once

#include "simt/kernel.cuh"

namespace simt {

__device__ inline float approximate_exp2(float x) {
#ifdef __CUDACC__
  asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(x));
  return x;
#else
  return std::exp2(x);
#endif
}

__device__ inline float approximate_log2(float x) {
#ifdef __CUDACC__
  asm("lg2.approx.ftz.f32 %0, %0;" : "+f"(x));
  return x;
#else
  return std::log2(x);
#endif
}

__device__ inline float approximate_reciprocal(float x) {
#ifdef __CUDACC__
  asm("rcp.approx.ftz.f32 %0, %0;" : "+f"(x));
  return x;
#else
  return 1 / x;
#endif
}

__device__ inline float approximate_exp(float x) { return approximate_exp2(x * 1.44269504F); }

/// For a positive base.
__device__ inline float approximate_pow(float base, float exponent) {
  return approximate_exp2(exponent * approximate_log2(base));
}

}  // namespace simt
