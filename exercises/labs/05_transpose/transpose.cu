// Lab 5: shared memory and banks. The handout is docs/labs/05-transpose.md.
#include "exercises/labs/05_transpose/interface.cuh"

constexpr int side = 32;  // Of a tile.

// This is right, but its stores are scattered. TODO: pass the tile through shared memory.
__global__ void transpose_kernel(int C, int S, const float* x, float* y) {
  const int n = blockIdx.z, c = blockIdx.y * side + threadIdx.y, s = blockIdx.x * side + threadIdx.x;
  if (c < C && s < S) y[(n * S + s) * C + c] = x[(n * C + c) * S + s];
}

void nchw_to_nhwc(int N, int C, int S, const float* x, float* y) {
  const dim3 grid(divide_up(S, side), divide_up(C, side), N);
  transpose_kernel<<<grid, dim3(side, side)>>>(C, S, x, y);
}
