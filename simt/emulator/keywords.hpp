/// @file
/// CUDA's keywords, for a host compiler.
#pragma once

#ifdef SIMT_KEEP_KEYWORDS

// `tierdnn cc` preprocesses twice, and its front end looks for these in between.
#define __global__ __global__
#define __device__ __device__
#define __host__ __host__
#define __constant__ __constant__
#define __managed__ __managed__
#define __shared__ __shared__
#define __launch_bounds__(...) __launch_bounds__(__VA_ARGS__)

#else

#define __global__
#define __device__
#define __host__
#define __constant__
#define __managed__
#define __launch_bounds__(...)

// One block runs at a time, so one static copy serves them all.
#if defined(SIMT_CHECKED)
#define __shared__ static __align__(simt::emulator::shared_slot_bytes)
#elif defined(SIMT_PROGRAM)
#define __shared__ static thread_local  // This gathers them, so that a block that waits for others can take them along.
#else
#define __shared__ static
#endif

#endif

#define __forceinline__ inline
#define __align__(bytes) __attribute__((aligned(bytes)))
#define __grid_constant__
#define __maxnreg__(count)
