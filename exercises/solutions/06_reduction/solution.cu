// A loop in each thread, shuffles in each warp, one barrier in each block, and a second launch for the blocks.
#include "exercises/labs/06_reduction/interface.cuh"

constexpr int threads = 256, warps = threads / 32;

struct Sum {
  __device__ static float nothing() { return 0; }
  __device__ static float of(float a, float b) { return a + b; }
};

struct Max {
  __device__ static float nothing() { return -INFINITY; }
  __device__ static float of(float a, float b) { return fmaxf(a, b); }
};

/// Lane 0 gets the result.
template <class Op>
__device__ float reduce_warp(float value) {
  for (int distance = 16; distance > 0; distance /= 2)
    value = Op::of(value, __shfl_down_sync(all_lanes, value, distance));
  return value;
}

template <class Op>
__global__ void reduce_kernel(int n, const float* x, float* results) {
  __shared__ float of_warps[warps];
  const int lane = threadIdx.x % 32, warp = threadIdx.x / 32;

  float value = Op::nothing();
  for (int i = blockIdx.x * threads + threadIdx.x; i < n; i += gridDim.x * threads) value = Op::of(value, x[i]);
  value = reduce_warp<Op>(value);
  if (lane == 0) of_warps[warp] = value;
  __syncthreads();
  if (warp > 0) return;
  value = reduce_warp<Op>(lane < warps ? of_warps[lane] : Op::nothing());
  if (lane == 0) results[blockIdx.x] = value;
}

template <class Op>
void reduce(int n, const float* x, float* partials, float* result) {
  const int blocks = min(divide_up(n, 8 * threads), max_partials);
  reduce_kernel<Op><<<blocks, threads>>>(n, x, partials);
  reduce_kernel<Op><<<1, threads>>>(blocks, partials, result);
}

void reduce_sum(int n, const float* x, float* partials, float* result) { reduce<Sum>(n, x, partials, result); }
void reduce_max(int n, const float* x, float* partials, float* result) { reduce<Max>(n, x, partials, result); }
