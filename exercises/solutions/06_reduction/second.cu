// The block's first warp adds up columns of shared memory, and one atomic joins the blocks.
#include "exercises/labs/06_reduction/interface.cuh"

__global__ void set_kernel(float* result, float value) { *result = value; }

/// Floats order like their bits as signed integers if they are positive, and the other way as unsigned ones if not.
__device__ void atomic_max(float* address, float value) {
  if (__float_as_int(value) >= 0) {
    atomicMax(reinterpret_cast<int*>(address), __float_as_int(value));
  } else {
    atomicMin(reinterpret_cast<unsigned*>(address), __float_as_uint(value));
  }
}

template <bool IsMax>
__global__ void reduce_kernel(int n, const float* x, float* result) {
  __shared__ float values[16][32];
  const auto combine = [](float a, float b) { return IsMax ? fmaxf(a, b) : a + b; };
  float mine = IsMax ? -INFINITY : 0;
  for (int i = blockIdx.x * 512 + threadIdx.y * 32 + threadIdx.x; i < n; i += gridDim.x * 512)
    mine = combine(mine, x[i]);
  values[threadIdx.y][threadIdx.x] = mine;
  __syncthreads();
  if (threadIdx.y > 0) return;
  for (int row = 1; row < 16; ++row) mine = combine(mine, values[row][threadIdx.x]);
  for (int bit = 1; bit < 32; bit *= 2) mine = combine(mine, __shfl_xor_sync(all_lanes, mine, bit));
  if (threadIdx.x > 0) return;
  if (IsMax) {
    atomic_max(result, mine);
  } else {
    atomicAdd(result, mine);
  }
}

void reduce_sum(int n, const float* x, float*, float* result) {
  simt::launch(set_kernel, 1, 1, 0, nullptr, result, 0.0F);
  simt::launch(reduce_kernel<false>, min(n / 4096 + 1, 512), dim3(32, 16), 0, nullptr, n, x, result);
}

void reduce_max(int n, const float* x, float*, float* result) {
  simt::launch(set_kernel, 1, 1, 0, nullptr, result, -INFINITY);
  simt::launch(reduce_kernel<true>, min(n / 4096 + 1, 512), dim3(32, 16), 0, nullptr, n, x, result);
}
