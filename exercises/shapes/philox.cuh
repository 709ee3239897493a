/// @file
/// The generator of lab 16.
#pragma once

#ifdef __CUDACC__
#define R123_CUDA_DEVICE __host__ __device__
#endif
#define R123_USE_SSE 0  // Its headers are slow to compile, and Philox does not need them.
#include <Random123/philox.h>

#include "exercises/lab.cuh"

/// 128 random bits, which depend on nothing but the arguments.
__device__ inline void philox(unsigned seed, unsigned counter, unsigned (&words)[4]) {
  const philox4x32_ctr_t bits = philox4x32(philox4x32_ctr_t{{counter}}, philox4x32_key_t{{seed}});
  for (int i = 0; i < 4; ++i) words[i] = bits.v[i];
}
