// Lab 9: halo reuse. The handout is docs/labs/09-halo.md.
#include "exercises/labs/09_halo/interface.cuh"

constexpr int side = 16;  // A block computes side x side outputs of one image and one filter.

__global__ void direct_kernel(Convolution conv, const float* x, const float* w, float* y) {
  const auto [N, C, H, W, K, R, S, P, Q, pad, stride, dilation] = conv;
  const int n = blockIdx.z / K, k = blockIdx.z % K;
  const int p = blockIdx.y * side + threadIdx.y, q = blockIdx.x * side + threadIdx.x;
  // TODO: y[n][k][p][q].
}

void conv_direct(Convolution conv, const float* x, const float* w, float* y) {
  const dim3 grid(divide_up(conv.Q, side), divide_up(conv.P, side), conv.N * conv.K);
  direct_kernel<<<grid, dim3(side, side)>>>(conv, x, w, y);
}

void conv_tiled(Convolution conv, const float* x, const float* w, float* y) {
  // TODO: the same grid, and a kernel that reads x and w through shared memory.
}
